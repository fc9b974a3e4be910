"""The features of tokens in their sentences."""
