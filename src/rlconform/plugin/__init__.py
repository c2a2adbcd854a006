"""The pytest plugin that runs the suites. Load it with `-p rlconform.plugin`."""

pytest_plugins = ["rlconform.plugin.options", "rlconform.plugin.cases", "rlconform.plugin.outcome"]
