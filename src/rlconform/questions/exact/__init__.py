"""The update and experience suites, which share their rows and their trainings."""
