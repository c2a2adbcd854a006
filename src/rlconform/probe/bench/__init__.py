"""Times a forward path in turn with its reference. Each operation measures one block."""
