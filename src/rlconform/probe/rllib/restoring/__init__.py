"""How RLlib's algorithms are walked, saved and restored."""
