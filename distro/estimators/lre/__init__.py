"""`LRE`: Linear Relational Embedding of facts."""
