"""Search on any factor graph."""
