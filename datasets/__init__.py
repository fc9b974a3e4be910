"""Readers, writers and the small data sets of the papers."""
