"""A user's classes. Frozen models name this module and these, so neither may change."""

import numpy as np

from distrolearn import Tagger, TensorProduct, Wiring, WordTrait


class InList(WordTrait):
    def __init__(self, words):
        self.words = words

    def value(self, word):
        return word.lower() in self.words


class AtWords(TensorProduct):
    def __init__(self, words):
        super().__init__("label")
        self.words = words

    def wire(self, batch):
        return Wiring(np.flatnonzero([word in self.words for word in batch["token"]])[:, None])


class OwnTagger(Tagger):
    """A subclass pickles as its attributes, and not as one file."""


class LowerCase:
    def predict(self, X):
        return [[form.lower() for form, *_ in tokens] for tokens in X]


OWN_CLASSES = [InList, AtWords, OwnTagger, LowerCase]
