"""One adapter for each generation of RLlib's API. All that differs by version is here."""
