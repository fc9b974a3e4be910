"""Linear Relational Embedding, of facts (LRE) and of trees (HLRE)."""
