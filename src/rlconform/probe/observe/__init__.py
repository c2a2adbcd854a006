"""The experiments that work with any library: digests, traces, layers and routing."""
