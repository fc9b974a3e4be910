"""Runs a model over files. It knows the estimators, and they do not know it."""
