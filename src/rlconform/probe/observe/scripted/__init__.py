"""Runs a user's own training on scripted episodes, and reports what its learner got."""
