"""Features from lists of phrases."""
