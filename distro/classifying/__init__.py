"""One label for each document or row."""

STORED: dict[str, str] = {}
