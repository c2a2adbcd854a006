"""Gymnasium in the experience suite: its vector environments and its wrappers."""
