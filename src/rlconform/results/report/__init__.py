"""The table of cases against versions, as a web page and as Markdown."""
