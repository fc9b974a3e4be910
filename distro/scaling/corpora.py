"""The files of a search: which belong together, how they are read, and where the models go."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path

from distrolearn.base.output import check_output
from distrolearn.datasets import read_documents, treebanks
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.files.adapter import ReadOptions, dev_path
from distrolearn.files.parser import read_treebank
from distrolearn.files.tagger import read_labelled
from distrolearn.scaling.folders import wants_folder
from distrolearn.scaling.searching import Corpus, with_settings


def untrained(kind: str, **columns: str | None) -> Estimator:
    """The model that `distrolearn train` starts from, given --label and --inputs."""
    kinds = {"tagger": Tagger(unlabelled="_"), "classifier": Classifier(), "parser": Parser()}
    if kind not in kinds:
        raise ValueError(f"search takes the kind of model first ({', '.join(kinds)}), not {kind!r}")
    return kinds[kind].set_params(**{name: value for name, value in columns.items() if value})


def dev_files(files: Sequence[str], given: Sequence[str]) -> list[str]:
    """The dev file of each training file: those given, in order, or else each treebank's own."""
    if given and len(given) != len(files):
        raise ValueError(
            f"each training file is a corpus and needs its own --dev, in the same order: found "
            f"{len(files)} and {len(given)}"
        )
    found = []
    for train, dev in zip_longest(files, given):
        if (path := dev_path(train, dev)) is None:
            raise ValueError(f"{train}: a search needs held-out data; name a file with --dev")
        found.append(path)
    return found


def read_corpus(estimator: Estimator, train: str, dev: str, reading: ReadOptions) -> Corpus:
    """A corpus with its own copy of the estimator, which remembers the names of its columns."""
    own = with_settings(estimator, {})
    if isinstance(own, Classifier):
        documents = partial(read_documents, encoding=reading.encoding, format=reading.format)
        return Corpus(train, own, documents(train), documents(dev))
    read = read_treebank if isinstance(own, Parser) else read_labelled
    return Corpus(train, own, read(own, [train], reading, remember=True), read(own, [dev], reading))


def model_files(files: Sequence[str], output: str, inputs: Sequence[str]) -> list[str]:
    """Where each training file's best model goes, checked before any work is done."""
    paths = [output]
    if wants_folder(files, output, reads_folders=True):
        names = _names(files)
        for name in sorted(name for name in names if names.count(name) > 1)[:1]:
            raise ValueError(f"two corpora would both be saved as {name}.distro; rename one")
        os.makedirs(output, exist_ok=True)
        paths = [os.path.join(output, f"{name}.distro") for name in names]
    for path in paths:
        check_output(path, inputs=inputs)
    return paths


def _names(files: Sequence[str]) -> list[str]:
    """en/train.conllu and fr/train.conllu become en-train and fr-train."""
    paths = {file: Path(os.path.abspath(file)) for file in files if not treebanks.is_treebank(file)}
    common = os.path.commonpath([path.parent for path in paths.values()] or [Path()])
    names = {
        file: "-".join([*path.parent.relative_to(common).parts, path.name.partition(".")[0]])
        for file, path in paths.items()
    }
    return [names.get(file, file.removeprefix("ud:").replace(":", "-")) for file in files]
