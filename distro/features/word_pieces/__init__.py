"""A vector for any word, from a pretrained transformer's table of word pieces."""
