"""Does every metric reach TensorBoard? Reads event files and result.json, and judges them."""
