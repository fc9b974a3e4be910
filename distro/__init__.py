"""Structured prediction with learned label vectors and compiled inference."""
