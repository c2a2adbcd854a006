"""`rlconform model`: the settings it takes, the fixes it tries and the script it writes."""
