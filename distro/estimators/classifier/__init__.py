"""`Classifier`: one label for each document or row."""
