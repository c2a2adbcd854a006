"""The requests and facts of the checkpoint suite."""
