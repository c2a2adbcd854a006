"""Watches a real training on the numbered environment, and compares it with float64 references."""
