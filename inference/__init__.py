"""Exact search over score tables. Knows no feature or weight."""
