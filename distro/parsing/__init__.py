"""Labelled dependency trees."""

STORED: dict[str, str] = {}
