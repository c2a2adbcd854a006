"""Keeps the user's files as they were: saves each before a run changes it, and puts it back.

- An *original* is a file, folder or link that existed before the run.
- A *journal* is one run's folder, with a log of what the run touched and copies of the originals.
- A *store* is one command's folder of journals. It lies in the user's state folder.

`files.py` is the place to start.
"""
