"""The lemmas that edit rules make of a word, and their features."""
