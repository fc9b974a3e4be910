"""The ready-made lemmatiser."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from operator import eq, not_
from typing import Any, Self

import numpy as np

from distrolearn.base.arrays import lengths_of, split_by_lengths
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import Outputs, Sentences, Token
from distrolearn.core.targets import OFF
from distrolearn.core.user_lists import as_instances, flatten
from distrolearn.datasets import token_lists
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.dev_sets import reading_dev
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.lemmatizer import build, defaults
from distrolearn.estimators.lemmatizer.inputs import NONE, TokenError, as_lemmas, as_tagged, tidied
from distrolearn.estimators.lemmatizer.lexicon import LemmaLexicon, coarse_tag_of
from distrolearn.features.lemmas.candidates import LemmaRules
from distrolearn.features.lemmas.words import Tagged, Words
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model

_TAG_COLUMNS = ("upos", "xpos", "feats")

_Counts = Counter[tuple[Tagged, str]]  # How often each tagged word has each lemma.


class Lemmatizer(Estimator):
    """The training lexicon, and for other words a choice among the edit rules that apply.

    A sentence is a list of tokens or a `conllu.TokenList`. A token is a word, or a tuple of the
    word and its tags with the coarse one first, such as `(form, upos, xpos, feats)`. Train it on
    gold tags even if it will be given predicted ones: those would put their mistakes into the
    lexicon.

    Args:
        dim: The length of an edit's vector.
        compose: Build that vector from the edit's pieces, such as the suffix that it strips.
        epochs: "auto" takes more for less data.
        dropout: The share of features left out at each step.

    Attributes:
        model_: The `Model` that chooses among a word's candidates.
    """

    model_: Model
    lexicon_: LemmaLexicon
    rules_: LemmaRules

    def __init__(
        self,
        *,
        dim: int = defaults.DIM,
        compose: bool = defaults.COMPOSE,
        epochs: Epochs = defaults.EPOCHS,
        dropout: float = defaults.DROPOUT,
        seed: int = defaults.SEED,
    ) -> None:
        self.dim = dim
        self.compose = compose
        self.epochs = epochs
        self.dropout = dropout
        self.seed = seed

    def fit(
        self,
        X: Sentences,
        y: Outputs | None = None,
        *,
        dev: Any = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from sentences and their lemmas, which TokenLists hold themselves.

        A lemma that is "_" or None is not known. `dev`, a pair `(X, y)` or TokenLists, picks the
        best epoch.
        """
        settings = build.checked(self)
        counts = _labelled(X, y)
        editable = [(word, lemma) for word, lemma in counts if _is_editable(word[0], lemma)]
        if not editable:
            raise ValueError(
                'there is nothing to train on: no word has a lemma other than "_". A pipeline '
                "can do without this stage"
            )
        lexicon = LemmaLexicon.of(counts)
        words = Words([word for word, _ in editable], [lemma for _, lemma in editable])
        rules = LemmaRules.of(words)
        evaluate = None if dev is None else _dev_accuracy(dev, lexicon, rules)
        model, data = build.untrained_model(settings, rules, words)
        with Fitting(monitor) as fitting:
            fitting.train(model, data, evaluate=evaluate)
            self.model_ = model.compact()
            self.lexicon_ = lexicon
            self.rules_ = rules
        return self

    def predict(self, X: Sentences) -> list[Any]:
        """The lemmas of each sentence, or for TokenLists copies with the lemmas filled in.

        A lemma is in normal form C, is never empty, and has no blank at either end.
        """
        self.check_fitted()
        sentences = as_instances(X)
        tokens = _tokens(sentences)
        with _naming_the_place(tokens):
            flat = self._lemmas_of_tokens(list(chain.from_iterable(tokens)))
        lemmas = split_by_lengths(flat, lengths_of(tokens))
        return lemmas if tokens is sentences else token_lists.filled(sentences, "lemma", lemmas)

    def score(self, X: Sentences, y: Outputs | None = None) -> Score:
        """The share of the known lemmas that `predict` gets right."""
        self.check_fitted()
        return _accuracy(_labelled(X, y), self.lexicon_, self.rules_, self.model_)

    def __post_load__(self) -> None:
        super().__post_load__()
        if len(self.model_.labels_["edit"].names) != len(self.rules_.index.edits):
            raise ValueError("its edits do not fit its weights")

    def _lemmas_of_tokens(self, tokens: list[Token]) -> list[str]:
        """Most tokens are in the lexicon just as they come, and each of the rest is done once."""
        try:
            known = list(map(self.lexicon_.by_token.get, tokens))
        except TypeError:  # Some token is a list, or no token at all.
            return self._lemmas_of_tokens(as_tagged(tokens))
        others = list(dict.fromkeys(compress(tokens, map(not_, known))))
        lemmas = _lemmas(as_tagged(others), self.lexicon_, self.rules_, self.model_)
        of_others = dict(zip(others, lemmas, strict=True))
        return [lemma or of_others[token] for token, lemma in zip(tokens, known, strict=True)]


def _lemmas(
    words: Sequence[Tagged], lexicon: LemmaLexicon, rules: LemmaRules, model: Model
) -> list[str]:
    """From the lexicon, or else by the best rule."""
    tags = lexicon.coarse_tags
    if tags == {NONE} and not any(map(len, lexicon.tag_sets)):
        words = [word[:1] for word in words]
    elif words and NONE not in tags and tags.isdisjoint(map(coarse_tag_of, words)):
        _warn_of_missing_tags(words, tags)
    lemmas = [lexicon.find(word) or "" for word in words]
    places = [place for place, word in enumerate(words) if not lemmas[place]]
    places = [place for place in places if 0 < len(words[place][0]) <= defaults.LONGEST_WORD]
    for start in range(0, len(places), defaults.WORDS_AT_ONCE):
        run = places[start : start + defaults.WORDS_AT_ONCE]
        found = rules.candidates(Words([words[place] for place in run]))
        (labels,) = model.decode(model.encoder.encode(found))
        edited = tidied(found.spell(np.flatnonzero(labels != OFF)))
        for place, lemma in zip(run, edited, strict=True):
            lemmas[place] = lemma
    return [lemma or word[0] or NONE for word, lemma in zip(words, lemmas, strict=True)]


def _warn_of_missing_tags(words: Sequence[Tagged], tags: frozenset[str]) -> None:
    if all(coarse_tag_of(word) == NONE for word in words):
        warnings.warn(
            f"this Lemmatizer was trained on tags such as {min(tags)!r}, and guesses worse without "
            "them: give each token as (word, tag), or train one on bare words",
            stacklevel=5,
        )


def _is_editable(word: str, lemma: str) -> bool:
    return len(word) > 0 and max(len(word), len(lemma)) <= defaults.LONGEST_WORD


def _accuracy(counts: _Counts, lexicon: LemmaLexicon, rules: LemmaRules, model: Model) -> Score:
    if not counts:
        raise ValueError('no word has a lemma other than "_"')
    predicted = _lemmas([word for word, _ in counts], lexicon, rules, model)
    are_right = map(eq, predicted, [lemma for _, lemma in counts])
    return Score(sum(compress(counts.values(), are_right)) / counts.total(), "accuracy")


def _dev_accuracy(dev: Any, lexicon: LemmaLexicon, rules: LemmaRules) -> Callable[[Model], Score]:
    with reading_dev(dev) as (X, y):
        counts = _labelled(X, y)
        if not counts:
            raise ValueError('no word has a lemma other than "_"')
    return lambda model: _accuracy(counts, lexicon, rules, model)


def _tokens(sentences: Sequence[Any]) -> Sequence[Sequence[Token]]:
    """The sentences themselves, unless they are TokenLists."""
    if not token_lists.are_token_lists(sentences):
        return sentences
    return token_lists.tokens_of(sentences, _TAG_COLUMNS)


def _labelled(X: Sentences, y: Outputs | None) -> _Counts:
    sentences = as_instances(X)
    if y is None and token_lists.are_token_lists(sentences):
        y = token_lists.values_of(sentences, "lemma")
    if y is None:
        raise ValueError("y must be given, since only TokenLists hold their own lemmas")
    tokens = _tokens(sentences)
    y = as_instances(y, "y")
    given = flatten(y, lengths_of(tokens))
    with _naming_the_place(tokens):
        words = as_tagged(list(chain.from_iterable(tokens)))
    with _naming_the_place(y):
        lemmas = as_lemmas(given)
    return Counter(pair for pair in zip(words, lemmas, strict=True) if pair[1] != NONE)


@contextmanager
def _naming_the_place(sentences: Sequence[Sequence[Any]]) -> Iterator[None]:
    try:
        yield
    except TokenError as error:
        for index, sentence in enumerate(sentences):
            if any(item is error.item for item in sentence):
                raise InstanceError(index, f"{{}} has {error}") from None
        raise
