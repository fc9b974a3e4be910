"""The features of candidate spans of words."""
