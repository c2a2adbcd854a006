"""The user's own project: `[tool.rlconform]`, and the cases that follow from it."""
