"""All that knows RLlib. Each generation of its API has an adapter."""
