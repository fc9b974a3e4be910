"""Encoders, which turn inputs into feature matrices."""
