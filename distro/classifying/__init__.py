"""One label for each document or row."""
