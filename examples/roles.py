"""Semantic roles, scored by `role ⊗ predicate` vectors, with each core role used at most once.

    python examples/roles.py CORPUS_FOLDER

The folder holds train.jsonl and test.jsonl, plain or gzipped. A line is a sentence with its
"lemmas", "upos", "xpos", "heads" (from 0, and -1 for the root) and "deprels". Each of its
"predicates" is {"at": 3, "arguments": [{"head": 2, "role": "ARG1"}, ...]}.

An instance is one predicate, and its tokens are the words that may head an argument of it.
"""

import json
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from distrolearn import (
    AtMost,
    Chain,
    DictKeys,
    Emission,
    LabelSet,
    Model,
    Stage,
    StructuredSVM,
    TensorProduct,
)
from distrolearn.datasets import read_json_lines

CORE_ROLES = ["ARG0", "ARG1", "ARG2", "ARG3", "ARG4", "ARG5"]
NO_ROLE = "-"
ANCESTORS = 3  # How far above the predicate to look for arguments.
RARE = 5  # A predicate is rare if training has its lemma no more often.

Candidate = dict[str, str]


@dataclass
class Predicate:
    lemma: str
    candidates: dict[int, Candidate]  # By the index of the word.
    roles: dict[int, str]  # Also of any argument that is no candidate.


class Sentence:
    def __init__(self, line: dict) -> None:
        self.lemmas = [lemma.lower() for lemma in line["lemmas"]]
        self.upos = line["upos"]
        self.xpos = line["xpos"]
        self.heads = line["heads"]
        self.relations = line["deprels"]
        self.children: list[list[int]] = [[] for _ in self.heads]
        for word, head in enumerate(self.heads):
            if head >= 0:
                self.children[head].append(word)

    def paths_from(self, predicate: int) -> dict[int, str]:
        """The relations that lead to each of its ancestors, and to their children and its own."""
        paths = {predicate: ""}
        word = predicate
        for level in range(ANCESTORS + 1):
            for child in self.children[word]:
                if self.relations[child] != "punct":
                    paths.setdefault(child, f"{paths[word]}↓{self.relations[child]}")
            if level == ANCESTORS or self.heads[word] < 0:
                break
            paths[self.heads[word]] = f"{paths[word]}↑{self.relations[word]}"
            word = self.heads[word]
        del paths[predicate]
        return dict(sorted(paths.items()))

    def marker(self, word: int, relations: tuple[str, ...] = ("case", "mark")) -> str:
        """The prepositions and conjunctions that introduce a word."""
        children = self.children[word]
        return "_".join(self.lemmas[each] for each in children if self.relations[each] in relations)

    def frame(self, word: int) -> str:
        """The core relations under a word."""
        relations = [self.relations[child] for child in self.children[word]]
        core = ("nsubj", "csubj", "obj", "iobj", "xcomp", "ccomp", "expl", "cop", "aux:pass")
        return " ".join(relation for relation in relations if relation.startswith(core))

    def describe(self, predicate: int, word: int, path: str) -> Candidate:
        lemma = self.lemmas[predicate] + self.marker(predicate, ("compound:prt",))
        head = self.lemmas[word]
        form = self.xpos[predicate]
        frame = self.frame(predicate)
        voice = "passive" if form == "VBN" and "nsubj " not in f"{frame} " else self.upos[predicate]
        side = "left" if word < predicate else "right"
        marker = self.marker(word)
        slot = f"{path} {marker} {voice}"
        governor = self.heads[predicate]
        above = self.lemmas[governor] if governor >= 0 else ""
        return {
            "predicate": lemma,
            "path": f"{path} {voice}",
            "slot": slot,
            "marker": f"{marker} {self.relations[word]}",
            "kind": f"{self.upos[word]} {side} {voice}",
            "head": head,
            "head and marker": f"{head} {marker}",
            "head and path": f"{head} {path}",
            "path and tag": f"{path} {self.xpos[word]} {side}",
            "path and form": f"{path} {form} {self.marker(predicate)}",
            "path and frame": f"{path} {voice} {frame}",
            "path and governor": f"{path} {above}",
            "path and frame above": f"{path} {frame} {self.frame(governor) if above else ''}",
            "path and own frame": f"{path} {self.frame(word)} {self.marker(word, ('det',))}",
            "distance": f"{path} {max(min(word - predicate, 5), -5)}",
            "predicate and path": f"{lemma} {path} {voice}",
            "predicate and slot": f"{lemma} {slot}",
            "predicate and frame": f"{lemma} {path} {frame}",
            "predicate and head": f"{lemma} {head}",
            "predicate and kind": f"{lemma} {self.upos[word]} {side}",
        }


def read(folder: Path, split: str) -> list[Predicate]:
    plain = folder / f"{split}.jsonl"
    predicates = []
    for line in read_json_lines(plain if plain.exists() else f"{plain}.gz"):
        sentence = Sentence(line)
        for predicate in line["predicates"]:
            at = predicate["at"]
            paths = sentence.paths_from(at)
            candidates = {word: sentence.describe(at, word, path) for word, path in paths.items()}
            roles = {argument["head"]: argument["role"] for argument in predicate["arguments"]}
            predicates.append(Predicate(sentence.lemmas[at], candidates, roles))
    return predicates


def inputs(predicates: list[Predicate]) -> list[list[Candidate]]:
    return [list(predicate.candidates.values()) for predicate in predicates]


def train(predicates: list[Predicate], *, vectors: bool = True, constrained: bool = True) -> Model:
    parts = [Emission("role")]
    labels = {"role": LabelSet(dim=32 if vectors else "one-hot", names=CORE_ROLES)}
    if vectors:
        syntax = DictKeys(["path", "slot", "marker", "kind"])
        parts.append(TensorProduct("role", given="predicate", features=syntax))
        # Vectors that start short keep a rare predicate near the average one.
        labels["predicate"] = LabelSet(dim=32, unit=False, start=0.1, rate=0.5)
    if constrained:
        parts += [AtMost(role, scored="role") for role in CORE_ROLES]
    model = Model(parts, Chain(), labels=labels, learner=StructuredSVM(), stages=[Stage(epochs=6)])
    roles = [[each.roles.get(word, NO_ROLE) for word in each.candidates] for each in predicates]
    return model.fit(inputs(predicates), roles)


def f1(model: Model, predicates: list[Predicate]) -> float:
    """Over (predicate, head word, role)."""
    right = 0
    total = 0
    for predicate, roles in zip(predicates, model.predict(inputs(predicates)), strict=True):
        found = {
            pair for pair in zip(predicate.candidates, roles, strict=True) if pair[1] != NO_ROLE
        }
        right += len(found & predicate.roles.items())
        total += len(found) + len(predicate.roles)
    return 2 * right / max(total, 1)


def searches_a_second(model: Model, predicates: list[Predicate]) -> float:
    graphs = list(model.graphs(model.encode(inputs(predicates))))
    start = time.process_time()
    for graph in graphs:
        model.search.argmax(graph)
    return len(predicates) / max(time.process_time() - start, 1e-9)


def main(folder: Path) -> None:
    training = read(folder, "train")
    test = read(folder, "test")
    counts = Counter(predicate.lemma for predicate in training)
    rare = [predicate for predicate in test if counts[predicate.lemma] <= RARE]

    model = train(training)
    scores = {"f1": f1(model, test), "f1_rare": f1(model, rare)}
    print(f"{searches_a_second(model, test):,.0f} predicates a second of search")
    model = train(training, vectors=False)
    scores |= {"f1_one_hot": f1(model, test), "f1_rare_one_hot": f1(model, rare)}
    scores["f1_unconstrained"] = f1(train(training, constrained=False), test)
    print(json.dumps(scores))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
