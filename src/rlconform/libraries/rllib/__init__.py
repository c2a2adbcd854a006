"""All that the driver knows of RLlib."""
