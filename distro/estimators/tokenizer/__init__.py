"""The tokeniser: where tokens and sentences end, and the words of multiword tokens."""
