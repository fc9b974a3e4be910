"""`HLRE`: Linear Relational Embedding of trees."""
