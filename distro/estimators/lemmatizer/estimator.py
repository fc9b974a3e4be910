"""The ready-made lemmatiser."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from operator import eq, itemgetter, not_
from typing import Any, Self, cast

import numpy as np

from distrolearn.base.arrays import lengths_of, split_by_lengths
from distrolearn.base.errors import DataWarning, InstanceError
from distrolearn.base.types import Outputs, Sentences, Token
from distrolearn.core.targets import OFF
from distrolearn.core.user_lists import as_instances, flatten
from distrolearn.datasets import token_lists
from distrolearn.document.rows import TAG_COLUMNS
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.dev_sets import reading_dev
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.lemmatizer import build, defaults
from distrolearn.estimators.lemmatizer.inputs import (
    NONE,
    TokenError,
    as_lemmas,
    as_tuples,
    check_tags,
    tidied,
    words_and_tags,
)
from distrolearn.estimators.lemmatizer.lexicon import Entry, LemmaLexicon
from distrolearn.features.lemmas.candidates import LemmaRules
from distrolearn.features.lemmas.words import TagSet, Words
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model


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
        verbose: Print a line for each epoch.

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
        verbose: bool = False,
    ) -> None:
        self.dim = dim
        self.compose = compose
        self.epochs = epochs
        self.dropout = dropout
        self.seed = seed
        self.verbose = verbose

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
        counts = _labelled(X, y, "train on")
        editable = list(filter(_is_editable, counts))
        if not editable:
            raise ValueError(
                f"there is nothing to train on: no word has 1 to {defaults.LONGEST_WORD} letters"
            )
        lexicon = LemmaLexicon.of(counts)
        words = Words(*zip(*editable, strict=True))
        rules = LemmaRules.of(words)
        evaluate = None if dev is None else _dev_accuracy(dev, lexicon, rules)
        model, data = build.untrained_model(settings, rules, words)
        with Fitting(monitor, verbose=self.verbose) as fitting:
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
            tuples = as_tuples(list(chain.from_iterable(tokens)))
            lemmas = split_by_lengths(self._lemmas_of_tuples(tuples), lengths_of(tokens))
        _warn_of_other_tags((token[1:] for token in tuples), self.lexicon_)
        if tokens is sentences:
            return self._joinable(lemmas)
        return self._joinable(token_lists.filled(sentences, "lemma", lemmas))

    def score(self, X: Sentences, y: Outputs | None = None) -> Score:
        """The share of the known lemmas that `predict` gets right."""
        self.check_fitted()
        counts = _labelled(X, y, "score")
        _warn_of_other_tags((entry.tags for entry in counts), self.lexicon_)
        return _accuracy(counts, self.lexicon_, self.rules_, self.model_)

    def __post_load__(self) -> None:
        super().__post_load__()
        if len(self.model_.labels_["edit"].names) != len(self.rules_.index.edits):
            raise ValueError("its edits do not fit its weights")

    def _lemmas_of_tuples(self, tuples: Sequence[tuple[str, ...]]) -> list[str]:
        """Most words are settled just as they come, and each other token is done once.

        Loops over all the tokens would take most of the time, so `map` does that work.
        """
        lemmas = list(map(self.lexicon_.settled.get, map(itemgetter(0), tuples)))
        places = list(compress(range(len(lemmas)), map(not_, lemmas)))
        others = list(map(tuples.__getitem__, places))
        firsts: dict[tuple[str, ...], int] = {}  # Where each distinct one first stands.
        try:
            first_places = list(map(firsts.setdefault, others, places))
        except TypeError:  # A tag is a dict, say.
            check_tags(others)
            raise
        words, tags = words_and_tags(list(firsts))
        found = _lemmas(words, tags, self.lexicon_, self.rules_, self.model_)
        for place, lemma in zip(firsts.values(), found, strict=True):
            lemmas[place] = lemma
        for place, first in zip(places, first_places, strict=True):
            lemmas[place] = lemmas[first]
        return cast(list[str], lemmas)


def _lemmas(
    words: Sequence[str],
    tags: Sequence[TagSet],
    lexicon: LemmaLexicon,
    rules: LemmaRules,
    model: Model,
) -> list[str]:
    """From the lexicon, or else by the best rule, or else the word itself."""
    if lexicon.coarse_tags == {NONE}:
        tags = [()] * len(words)
    lemmas = lexicon.find(words, tags)
    unknown = compress(range(len(lemmas)), map(not_, lemmas))
    places = [place for place in unknown if 0 < len(words[place]) <= defaults.LONGEST_WORD]
    for start in range(0, len(places), defaults.WORDS_AT_ONCE):
        run = places[start : start + defaults.WORDS_AT_ONCE]
        found = rules.candidates(Words([words[at] for at in run], [tags[at] for at in run]))
        (labels,) = model.decode(model.encoder.encode(found))
        edited = tidied(found.spell(np.flatnonzero(labels != OFF)))
        for place, lemma in zip(run, edited, strict=True):
            lemmas[place] = lemma
    return [lemma or word or NONE for word, lemma in zip(words, lemmas, strict=True)]


def _warn_of_other_tags(tags: Iterable[TagSet], lexicon: LemmaLexicon) -> None:
    """Warn if all words had tags in training, and these have none, or those of another scheme."""
    if NONE in lexicon.coarse_tags:
        return
    unknown: set[str] = set()
    for own in tags:
        coarse = next((str(tag) for tag in own if tag != NONE), NONE)
        if coarse in lexicon.coarse_tags:
            return
        unknown.add(coarse)
    if NONE in unknown or len(unknown) > 1:  # One new tag may only be rare.
        warnings.warn(
            f"this Lemmatizer was trained on tags such as {min(lexicon.coarse_tags)!r}, and does "
            "worse without them: give each token as (word, tag), or train one on bare words",
            DataWarning,
            stacklevel=3,
        )


def _is_editable(entry: Entry) -> bool:
    return bool(entry.word) and max(len(entry.word), len(entry.lemma)) <= defaults.LONGEST_WORD


def _accuracy(
    counts: Counter[Entry], lexicon: LemmaLexicon, rules: LemmaRules, model: Model
) -> Score:
    words, tags, lemmas = zip(*counts, strict=True)
    are_right = map(eq, _lemmas(words, tags, lexicon, rules, model), lemmas)
    return Score(sum(compress(counts.values(), are_right)) / counts.total(), "accuracy")


def _dev_accuracy(dev: Any, lexicon: LemmaLexicon, rules: LemmaRules) -> Callable[[Model], Score]:
    with reading_dev(dev) as (X, y):
        counts = _labelled(X, y, "score")
    return lambda model: _accuracy(counts, lexicon, rules, model)


def _tokens(sentences: Sequence[Any]) -> Sequence[Sequence[Token]]:
    """The sentences themselves, unless they are TokenLists."""
    if not token_lists.are_token_lists(sentences):
        return sentences
    return token_lists.tokens_of(sentences, TAG_COLUMNS)


def _labelled(X: Sentences, y: Outputs | None, purpose: str) -> Counter[Entry]:
    """How often each word has each lemma, under each set of tags."""
    sentences = as_instances(X)
    if y is None and token_lists.are_token_lists(sentences):
        y = token_lists.values_of(sentences, "lemma")
    if y is None:
        raise ValueError("y must be given, since only TokenLists hold their own lemmas")
    tokens = _tokens(sentences)
    y = as_instances(y, "y")
    given = flatten(y, lengths_of(tokens))
    with _naming_the_place(tokens):
        words, tags = words_and_tags(as_tuples(list(chain.from_iterable(tokens))))
    with _naming_the_place(y):
        lemmas = as_lemmas(given)
    counts = Counter(zip(words, tags, lemmas, strict=True))
    known = Counter(
        {Entry(*fields): count for fields, count in counts.items() if fields[2] != NONE}
    )
    if not known:
        raise ValueError(f'there is nothing to {purpose}: no word has a lemma other than "_"')
    return known


@contextmanager
def _naming_the_place(sentences: Sequence[Sequence[Any]]) -> Iterator[None]:
    try:
        yield
    except TokenError as error:
        for index, sentence in enumerate(sentences):
            if any(item is error.item for item in sentence):
                raise InstanceError(index, f"{{}} has {error}") from None
        raise
