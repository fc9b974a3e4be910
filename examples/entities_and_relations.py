"""Find entities and the relations between them in one search, and one after the other.

    python examples/entities_and_relations.py CORPUS_FOLDER

The folder holds train.jsonl and test.jsonl, plain or gzipped, and any dev.jsonl joins the first.
A line is one sentence: {"words": [...], "entities": [{"start": 0, "end": 2, "type": "Peop"}, ...],
"relations": [{"head": 0, "tail": 1, "type": "Kill"}, ...]}, where head and tail index entities.

A tagger proposes entities. Each of them, and each relation that their types allow, is a claim with
the label "true" or "false". Constraints keep the claims consistent, as in Roth and Yih (2004).
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from distrolearn import (
    Batch,
    Constraint,
    Emission,
    FactorGraph,
    LabelSet,
    LinearConstraint,
    Model,
    Stage,
    StructuredSVM,
    Tagger,
    Wiring,
)
from distrolearn.datasets import read_json_lines

FOLDS = 5
PATHS = 30  # Of the tagger, for each sentence.
LEAST_PROBABILITY = 0.03  # Of an entity that is worth a claim.
COST_OF_A_MISS = 4  # Most claims of relations are false, so equal costs would give a low recall.
STEM = 5  # Letters.
LONG_GAP = 12  # Words. Few of so many bear on the relation.
# A feature for each step that a number passes lets a linear model learn any curve over it.
GAP_STEPS = (0, 1, 2, 3, 5, 8, 12, 20)
PROBABILITY_STEPS = (0.5, 0.7, 0.9, 0.97)


class Entity(NamedTuple):
    start: int
    end: int
    type: str


class Relation(NamedTuple):
    head: Entity
    tail: Entity
    type: str


Claims = set[Entity | Relation]
Signatures = set[tuple[str, str, str]]  # The types of a relation, its head and its tail.


class Proposal(NamedTuple):
    """What the tagger makes of a sentence: its best entities, and the probability of any."""

    words: list[str]
    best: list[Entity]
    probabilities: dict[Entity, float]


class Variable(list[str]):
    """A token of the model: a list of features, which knows the claim that they describe."""

    def __init__(self, claim: Entity | Relation, features: list[str]) -> None:
        super().__init__(features)
        self.claim = claim


def places(batch: Batch, kind: type) -> Iterator[dict]:
    """For each sentence, the position in the batch of each of its claims of this kind."""
    for positions in np.split(np.arange(batch.size), batch.offsets[1:-1]):
        claims = {batch["token"][position].claim: position for position in positions}
        yield {claim: position for claim, position in claims.items() if isinstance(claim, kind)}


class Arguments(Constraint):
    """Joins each relation to the claims that its head and its tail have the types that it needs."""

    def wire(self, batch: Batch) -> Wiring:
        pairs = []
        for entities, relations in zip(places(batch, Entity), places(batch, Relation), strict=True):
            for (head, tail, _), position in relations.items():
                pairs += [(position, entities[head]), (position, entities[tail])]
        return Wiring(pairs)


class Overlaps(Constraint):
    """Joins every two entities that share a word."""

    def wire(self, batch: Batch) -> Wiring:
        pairs = []
        for entities in places(batch, Entity):
            clashes = [pair for pair in combinations(entities, 2) if overlap(*pair)]
            pairs += [(entities[first], entities[second]) for first, second in clashes]
        return Wiring(pairs)


class SomeRelation(LinearConstraint):
    """A sentence has a true relation: minus their number is at most -1."""

    def rows(self, batch: Batch) -> Iterator[tuple[dict, int]]:
        for relations in filter(None, places(batch, Relation)):
            yield {(position, "true"): -1 for position in relations.values()}, -1


def overlap(first: Entity, second: Entity) -> bool:
    return first.start < second.end and second.start < first.end


def only(kind: type, claims: Claims) -> set:
    return {claim for claim in claims if isinstance(claim, kind)}


def read(folder: Path, split: str) -> tuple[list[list[str]], list[Claims]]:
    """Each sentence's words, and its true claims."""
    plain = folder / f"{split}.jsonl"
    lines = read_json_lines(plain if plain.exists() else f"{plain}.gz")
    gold = []
    for line in lines:
        entities = [Entity(own["start"], own["end"], own["type"]) for own in line["entities"]]
        relations = [
            Relation(entities[own["head"]], entities[own["tail"]], own["type"])
            for own in line["relations"]
        ]
        gold.append({*entities, *relations})
    return [line["words"] for line in lines], gold


def to_tags(words: list[str], claims: Claims) -> list[str]:
    tags = ["O"] * len(words)
    for start, end, kind in sorted(only(Entity, claims)):
        tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - start - 1)
    return tags


def to_entities(tags: list[str]) -> list[Entity]:
    entities = []
    for position, tag in enumerate(tags):
        if tag.startswith("B-"):
            entities.append(Entity(position, position + 1, tag.removeprefix("B-")))
        elif tag.startswith("I-"):
            entities[-1] = entities[-1]._replace(end=position + 1)
    return entities


def propose(tagger: Tagger, sentences: list[list[str]]) -> list[Proposal]:
    """An entity's probability is the share of the best paths that hold it."""
    proposals = []
    for words, paths in zip(sentences, tagger.predict_paths(sentences, k=PATHS), strict=True):
        total = sum(path.probability for path in paths)
        probabilities = Counter()
        for path in paths:
            for entity in to_entities(path.tags):
                probabilities[entity] += path.probability / total
        proposals.append(Proposal(words, to_entities(paths[0].tags), probabilities))
    return proposals


def jackknife(sentences: list[list[str]], tags: list[list[str]]) -> list[Proposal]:
    """Proposals by taggers that did not see these sentences, and so err as on new ones."""
    proposals = [None] * len(sentences)
    for fold in range(FOLDS):
        others = [index for index in range(len(sentences)) if index % FOLDS != fold]
        tagger = Tagger(spans="iob2")
        tagger.fit([sentences[index] for index in others], [tags[index] for index in others])
        proposals[fold::FOLDS] = propose(tagger, sentences[fold::FOLDS])
    return proposals


def entity_features(proposal: Proposal, entity: Entity) -> list[str]:
    """The tagger has read the words, so its probability is enough."""
    percent = int(100 * proposal.probabilities[entity])
    return [entity.type, *(f"over {step}%" for step in range(0, percent, 5))]


def relation_features(proposal: Proposal, relation: Relation) -> list[str]:
    """They read the two entities, the words around them, and the tagger's other entities."""
    head, tail, kind = relation
    left, right = sorted([head, tail])
    words = [word.lower().rstrip(".") for word in proposal.words] + ["edge"]  # At both ends.
    others = [own for own in proposal.best if not overlap(own, head) and not overlap(own, tail)]
    other_types = Counter(own.type for own in others)
    inner = [own for own in others if left.end <= own.start < right.start]
    inner_types = [own.type for own in inner]
    gap = words[left.end : right.start]  # In it, each entity's type replaces its words.
    for start, end, inner_type in reversed(inner):
        gap[start - left.end : end - left.end] = [inner_type]

    context = [
        "bias",
        f"gap={gap}",
        f"first={gap[:1]}",
        f"last={gap[-1:]}",
        f"before={words[left.start - 1]}",
        f"after={words[right.end]}",
        f"entity before={[own.type for own in others if 0 <= left.start - own.end <= 1]}",
        f"entity after={[own.type for own in others if 0 <= own.start - right.end <= 1]}",
        f"entities between={inner_types[:3]}",
        f"nearer head={head.type in inner_types}",
        f"nearer tail={tail.type in inner_types}",
        f"other heads={min(other_types[head.type], 2)}",
        f"other tails={min(other_types[tail.type], 2)}",
        *(f"gap over {size}" for size in GAP_STEPS if len(gap) > size),
        *(f"stem={word[:STEM]}" for word in dict.fromkeys(gap) if len(gap) < LONG_GAP),
    ]
    arguments = [
        *(f"head={word}" for word in words[head.start : head.end]),
        *(f"tail={word}" for word in words[tail.start : tail.end]),
        f"pair={words[head.end - 1]} {words[tail.end - 1]}",
        *(f"head over {p}" for p in PROBABILITY_STEPS if proposal.probabilities[head] > p),
        *(f"tail over {p}" for p in PROBABILITY_STEPS if proposal.probabilities[tail] > p),
    ]
    direction = "rightward" if head == left else "leftward"
    context = [f"{direction} {feature}" for feature in context]
    return context + [f"{kind} {feature}" for feature in context + arguments]


def relations_among(
    entities: list[Entity], proposal: Proposal, signatures: Signatures
) -> list[Variable]:
    """A variable for each relation that the types of two of these entities allow."""
    relations = [
        Relation(head, tail, kind)
        for head, tail in permutations(entities, 2)
        for kind, head_type, tail_type in sorted(signatures)
        if (head.type, tail.type) == (head_type, tail_type) and not overlap(head, tail)
    ]
    return [Variable(own, relation_features(proposal, own)) for own in relations]


def all_claims(proposal: Proposal, signatures: Signatures) -> list[Variable]:
    """The variables of the joint model: the likely entities, and the relations among them."""
    entities = [own for own, p in proposal.probabilities.items() if p >= LEAST_PROBABILITY]
    variables = [Variable(own, entity_features(proposal, own)) for own in entities]
    return variables + relations_among(entities, proposal, signatures)


def train(X: list[list[Variable]], gold: list[Claims], rules: list[Constraint]) -> Model:
    model = Model(
        [Emission(), SomeRelation(weight="learned"), *rules],
        FactorGraph(),
        labels={"label": LabelSet(names=["false", "true"], dim="one-hot")},
        learner=StructuredSVM(margin=6, l2=3),
        stages=[Stage(epochs=5)],
        dropout=0.2,
    )
    y = []
    costs = []
    for variables, truth in zip(X, gold, strict=True):
        y.append(["true" if own.claim in truth else "false" for own in variables])
        relations = only(Relation, truth)
        costs += [COST_OF_A_MISS if own.claim in relations else 1 for own in variables]
    data = model.prepare(X, y)
    data.costs = np.array(costs, np.float32)
    return model.train(data)


def true_claims(model: Model, X: list[list[Variable]]) -> list[Claims]:
    return [
        {own.claim for own, label in zip(variables, labels, strict=True) if label == "true"}
        for variables, labels in zip(X, model.predict(X), strict=True)
    ]


def f1(kind: type, predicted: list[Claims], gold: list[Claims]) -> float:
    right = sum(len(only(kind, own & truth)) for own, truth in zip(predicted, gold, strict=True))
    return 2 * right / max(sum(len(only(kind, claims)) for claims in predicted + gold), 1)


def main(folder: Path) -> None:
    sentences, gold = read(folder, "train")
    if any(folder.glob("dev.jsonl*")):
        dev_sentences, dev_gold = read(folder, "dev")
        sentences += dev_sentences
        gold += dev_gold
    test_sentences, test_gold = read(folder, "test")
    relations = [own for claims in gold for own in only(Relation, claims)]
    signatures = {(own.type, own.head.type, own.tail.type) for own in relations}

    tags = list(map(to_tags, sentences, gold))
    proposals = jackknife(sentences, tags)
    test_proposals = propose(Tagger(spans="iob2").fit(sentences, tags), test_sentences)

    # Each rule forbids one pair of labels wherever it joins two claims.
    rules = [Arguments([("true", "false")]), Overlaps([("true", "true")])]
    model = train([all_claims(own, signatures) for own in proposals], gold, rules)
    joint = true_claims(model, [all_claims(own, signatures) for own in test_proposals])

    # One after the other: the tagger's best entities stand, and only relations are searched.
    model = train([relations_among(own.best, own, signatures) for own in proposals], gold, [])
    X = [relations_among(own.best, own, signatures) for own in test_proposals]
    figures = {
        "entity_f1": f1(Entity, joint, test_gold),
        "relation_f1": f1(Relation, joint, test_gold),
        "entity_f1_pipeline": f1(Entity, [set(own.best) for own in test_proposals], test_gold),
        "relation_f1_pipeline": f1(Relation, true_claims(model, X), test_gold),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
