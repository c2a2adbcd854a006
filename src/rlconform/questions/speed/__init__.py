"""Ratios of a forward path to its reference: measuring them, and comparing them."""
