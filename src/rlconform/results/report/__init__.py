"""Faults, speed and cases against versions, as a web page and as Markdown."""
