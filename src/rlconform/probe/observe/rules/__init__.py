"""The published update rules, in float64, with the mistakes that are usually made in them."""
