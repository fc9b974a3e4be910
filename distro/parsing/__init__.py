"""Labelled dependency trees."""
