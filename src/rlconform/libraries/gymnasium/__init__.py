"""Gymnasium, which has no algorithms."""
