"""The lemmatiser: a lexicon, and edit rules for the words that it lacks."""
