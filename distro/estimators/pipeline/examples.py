"""A corpus as the `X` and `y` that each stage's `fit` takes."""

from functools import partial
from itertools import chain

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.parser.defaults import LABEL
from distrolearn.estimators.parser.jackknifing import folds_of
from distrolearn.estimators.parser.preliminaries import Preliminaries
from distrolearn.estimators.parser.trees import TreeList
from distrolearn.estimators.pipeline import build, joined_tags, tagging
from distrolearn.estimators.pipeline.annotating import Columns, tokens_of
from distrolearn.estimators.pipeline.corpus import Corpus, tags_of
from distrolearn.estimators.pipeline.joined_tags import NO_TAGS, WordTags
from distrolearn.estimators.pipeline.joint_tagger import TaggedText
from distrolearn.estimators.pipeline.plan import Plan
from distrolearn.learning.callbacks import Monitor

Strings = list[list[str]]
Tokens = list[list[tuple[str, ...]]]


def tagged_text(plan: Plan, corpus: Corpus) -> TaggedText:
    """All the sentences, with their tags in the columns that are to be learned."""
    given = tags_of(corpus.documents)
    learned = {own: own.only(plan.tag_columns) for own in set(given)}
    tags = [learned[own] for own in given]
    is_whole = plan.teachers("tagger", corpus).repeat(corpus.lengths)
    if "upos" in plan.tag_columns:
        is_whole &= [own.upos != UNSPECIFIED for own in tags]
    elif "xpos" in plan.tag_columns:
        is_whole &= [own != NO_TAGS for own in tags]
    return TaggedText(corpus.words(), tags, is_whole)


def for_own_tagger(
    text: TaggedText, label: str | int | None, without: slice = slice(0, 0)
) -> tuple[Strings, Strings]:
    """The sentences in which every word has all its tags, less some."""
    lengths = text.words.lengths
    names = {own: joined_tags.join(own, label) for own in set(text.tags)}
    words = split_by_lengths(_forms(text), lengths)
    tags = split_by_lengths([names[own] for own in text.tags], lengths)
    is_chosen = np.array(list(map(all, split_by_lengths(text.is_whole.tolist(), lengths))))
    others = is_chosen.copy()
    others[without] = False
    chosen = np.flatnonzero(others if others.any() else is_chosen)
    return [words[place] for place in chosen], [tags[place] for place in chosen]


def jackknifed_by(
    untrained: object, text: TaggedText, monitor: Monitor, jobs: int
) -> list[WordTags]:
    """(words,): each fold's tags by a copy of the user's tagger that has learned the others."""

    def tag_fold(fold: slice, watching: Monitor) -> list[WordTags]:
        tagger = build.untrained_copy(untrained)
        build.fit_stage(
            tagger, for_own_tagger(text, tagging.label_of(tagger), fold), None, watching
        )
        unseen = text._replace(words=text.words.take(fold))
        with Renumbering(range(fold.start, fold.stop)):
            return tagging.tag(tagger, _forms(unseen), unseen.words.lengths)

    folds = folds_of(text.words.lengths)
    with Preliminaries(monitor, jobs if build.is_thread_safe(untrained) else 1) as tasks:
        started = [tasks.start(partial(tag_fold, fold), 1 / len(folds)) for fold in folds]
        return list(chain.from_iterable(result() for result in started))


def gold_in_place_of(predicted: Columns, corpus: Corpus) -> Columns:
    """The columns that a tagger has filled, with the corpus's own values wherever it has them."""
    columns = {}
    for name, values in predicted.items():
        if set(values) != {UNSPECIFIED}:
            has_gold = corpus.sentences_with(name).repeat(corpus.lengths).tolist()
            choices = zip(corpus.column(name), values, has_gold, strict=True)
            columns[name] = [gold if is_known else guess for gold, guess, is_known in choices]
    return columns


def for_lemmatizer(corpus: Corpus, tags: Columns, chosen: BoolArray) -> tuple[Tokens, Strings]:
    """The chosen sentences with these tags, and their lemmas."""
    tokens = tokens_of({"form": corpus.column("form"), **tags})
    return corpus.by_sentence(tokens, chosen), corpus.by_sentence(corpus.column("lemma"), chosen)


def for_parser(
    corpus: Corpus, tags: Columns, chosen: BoolArray, *, label: str | int | None, bare: bool
) -> tuple[Tokens | Strings, list[TreeList]]:
    """The chosen sentences with these tags, or as `bare` words, and their trees."""
    gold_tags = tags_of(corpus.documents)
    names = {own: joined_tags.join(own, label or LABEL) for own in set(gold_tags)}
    columns = [names[own] for own in gold_tags], corpus.heads().tolist(), corpus.column("deprel")
    trees = corpus.by_sentence(list(zip(*columns, strict=True)), chosen)
    forms = corpus.column("form")
    if bare:
        return corpus.by_sentence(forms, chosen), trees
    return corpus.by_sentence(tokens_of({"form": forms, **tags}), chosen), trees


def _forms(text: TaggedText) -> list[str]:
    return list(map(str, text.words.tokens()))
