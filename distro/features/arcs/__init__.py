"""The features of candidate arcs between words."""
