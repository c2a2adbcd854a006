"""The parts of `rlconform audit` that run inside the user's unmodified processes."""
