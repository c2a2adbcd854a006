"""Judges what a short run on the real environment has shown."""
