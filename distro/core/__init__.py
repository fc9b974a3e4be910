"""What a model is made of: data in batches, label vectors, parts and their tables."""
