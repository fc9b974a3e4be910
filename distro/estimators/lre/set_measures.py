"""How well `complete` answers every query `(*arguments, relation, ?)`, as the paper asks."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from distrolearn.base.types import BoolArray, Report
from distrolearn.estimators.lre.answer_sets import AnswerSets, Sample, sample_of
from distrolearn.estimators.lre.dont_know import DontKnow
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.rows import FactIds

# A large graph is sampled. Each of three kinds of query has so many distances, and so many queries.
_CELLS = 1 << 26
_MOST_QUERIES = 1 << 16


def set_measures(
    embedding: Embedding, dont_know: DontKnow, test: FactIds, known: FactIds
) -> Report:
    """Whatever is not a fact of training, of `test` or of `known` is taken to be false.

    A measure that has nothing to count is left out. Facts with an unseen name play no part.
    """
    facts = embedding.facts
    column = facts.ids.answer_column
    concepts = len(facts.concepts)
    test = test.known()
    if not len(test):  # The training facts alone would earn a perfect score.
        return {}
    true = AnswerSets(facts.ids.plus(known.known()).plus(test), column, concepts)
    held_out = AnswerSets(test.take(~facts.holds(test)), column, concepts)

    totals: Counter[str] = Counter()
    asked = 0
    for sample in _samples(embedding, true, held_out):
        asked += len(sample.questions)
        for run in embedding.runs(len(sample.questions)):
            queries = sample.questions.take(run)
            distances = embedding.distances_in_column(queries, column)
            counts = _count(
                said=dont_know.answers(distances, queries, column),
                true=true.table(queries),
                trained=facts.answer_sets(column).table(queries),
                held_out=held_out.table(queries),
            )
            totals.update({name: sample.weight * count for name, count in counts.items()})

    fractions = {
        "exact_queries": (totals["exact"], totals["queries"]),
        "answer_precision": (totals["right"], totals["said"]),
        "answer_recall": (totals["right"], totals["true"]),
        "answer_f1": (2 * totals["right"], totals["said"] + totals["true"]),
        "unanswerable_declined": (totals["declined"], totals["unanswerable"]),
        "held_out_recall": (totals["held_out_said"], totals["held_out"]),
        "new_answer_precision": (totals["new_right"], totals["new_said"]),
    }
    measures = {name: part / whole for name, (part, whole) in fractions.items() if whole}
    return {**measures, "queries": round(totals["queries"]), "queries_asked": asked}


def _samples(embedding: Embedding, true: AnswerSets, held_out: AnswerSets) -> Iterator[Sample]:
    """Queries with a held-out answer, with only others, and with none.

    An even sample of a sparse graph would hold hardly any of the first.
    """
    facts = embedding.facts
    generator = np.random.default_rng(0)
    most = min(max(_CELLS // len(facts.concepts), 1), _MOST_QUERIES)
    answered = true.answered()
    answered = answered.take(answered.relation.argsort(kind="stable"))  # A run needs few matrices.
    has_held_out = held_out.counts(answered) > 0
    yield sample_of(answered.take(has_held_out), most, generator)
    yield sample_of(answered.take(~has_held_out), most, generator)
    for relation in range(len(facts.relations)):
        yield true.unanswered(relation, max(most // len(facts.relations), 1), generator)


def _count(
    *, said: BoolArray, true: BoolArray, trained: BoolArray, held_out: BoolArray
) -> dict[str, int]:
    """Each argument is (queries, concepts)."""
    is_unanswerable = ~true.any(1)
    new = said & ~trained
    counted = {
        "exact": (said == true).all(1),
        "unanswerable": is_unanswerable,
        "declined": is_unanswerable & ~said.any(1),
        "said": said,
        "true": true,
        "right": said & true,
        "held_out": held_out,
        "held_out_said": said & held_out,
        "new_said": new,
        "new_right": new & true,
    }
    counts = {name: int(np.count_nonzero(cells)) for name, cells in counted.items()}
    return {"queries": len(said), **counts}
