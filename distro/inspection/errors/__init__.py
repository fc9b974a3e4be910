"""A model's mistakes, as data and as a page to read."""
