"""Watches a short run on the real environment, and changes nothing that the run computes."""
