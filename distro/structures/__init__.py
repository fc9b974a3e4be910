"""Structures search the score tables that parts make."""
