"""Spaces and environments, on Gymnasium or on the Gym before it."""
