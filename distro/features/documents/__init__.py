"""The features of whole texts."""
