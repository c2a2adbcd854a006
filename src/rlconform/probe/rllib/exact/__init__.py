"""RLlib in the update and experience suites."""
