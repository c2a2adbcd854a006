"""Observation spaces as text: parsed, never evaluated."""
