"""The ready-made pipeline from raw text to CoNLL-U."""
