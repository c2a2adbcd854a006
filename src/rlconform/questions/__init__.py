"""One folder for each question, with its rows, jobs and checks."""
