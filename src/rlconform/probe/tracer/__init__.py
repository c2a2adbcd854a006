"""The tracer of `rlconform repro`, which runs inside the user's unmodified processes.

In a plain run it only records. In an experiment it also pins every source of variation that it
knows, apart from those that the driver releases. It draws no random numbers of its own.
"""
