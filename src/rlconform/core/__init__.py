"""What every other folder needs: verdicts, errors, paths and the reading of users' files."""
