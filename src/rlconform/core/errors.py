"""The error for input that rlconform cannot use."""


class InputError(Exception):
    """The question cannot be answered. The message is one line that names the cause."""
