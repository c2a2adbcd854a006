"""The pytest plugin that runs the suites. Load it with `-p rlconform.plugin`."""

pytest_plugins = [
    f"rlconform.plugin.{name}"
    for name in ("options", "selection", "cases", "devices", "benchmarks", "outcome", "old_names")
]
