"""The files of a search: which belong together, how they are read, and where the models go."""

import os
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from distrolearn.base.output import check_output
from distrolearn.datasets import treebanks
from distrolearn.estimators import KINDS, STAGES
from distrolearn.estimators.base import Estimator
from distrolearn.files.adapter import ReadOptions, Searchable, dev_path
from distrolearn.files.kinds import adapter_class, estimator_class
from distrolearn.scaling.folders import treebank_name, wants_folder
from distrolearn.scaling.searching import Corpus, with_settings


def untrained(kind: str, **flags: object) -> Estimator:
    """The model that `distrolearn train` starts from, with those of these settings that are set."""
    settings = {name: value for name, value in flags.items() if value}
    defaults = _searchable(kind).settings
    return estimator_class(kind)().set_params(**defaults, **settings)


def read_options(kind: str, **flags: Any) -> ReadOptions:
    """How this kind of model reads its files. Where `label` is its setting, it is no option."""
    _searchable(kind)
    if "label" in estimator_class(kind)().get_params():
        del flags["label"]
    for name in ("sentence", "word", "text"):
        if flags[name] and name not in adapter_class(kind).flags:
            raise ValueError(f"--{name} does not apply to a {kind}")
    return ReadOptions(**flags)


def dev_files(files: Sequence[str], given: Sequence[str]) -> list[str]:
    """The dev file of each training file: those given, in order, or else each treebank's own."""
    if given and len(given) != len(files):
        raise ValueError(
            f"each training file is a corpus and needs its own --dev, in the same order: found "
            f"{len(files)} and {len(given)}"
        )
    found = []
    for train, dev in zip_longest(files, given):
        path = dev_path(train, dev)
        if path is None:
            raise ValueError(f"{train}: a search needs held-out data; name a file with --dev")
        found.append(path)
    return found


def read_corpus(
    kind: str, estimator: Estimator, train: str, dev: str, options: ReadOptions
) -> Corpus:
    """A corpus with its own copy of the estimator, which remembers the names of its columns."""
    own = with_settings(estimator, {})
    read = _searchable(kind).read_corpus
    train_data = read(own, [train], options, remember=True)
    return Corpus(train, own, train_data, read(own, [dev], options))


def model_files(files: Sequence[str], output: str, inputs: Sequence[str]) -> list[str]:
    """Where each training file's best model goes, checked before any work is done."""
    paths = [output]
    if wants_folder(files, output, reads_folders=True):
        names = _model_names(files)
        repeated = {name for name in names if names.count(name) > 1}
        if repeated:
            name = min(repeated)
            raise ValueError(f"two corpora would both be saved as {name}.distro; rename one")
        os.makedirs(output, exist_ok=True)
        paths = [os.path.join(output, f"{name}.distro") for name in names]
    for path in paths:
        check_output(path, inputs=inputs)
    return paths


def _searchable(kind: str) -> type[Searchable]:
    if kind in KINDS:
        adapter = adapter_class(kind)
        if issubclass(adapter, Searchable):
            return adapter
    kinds = ", ".join(own for own in KINDS if issubclass(adapter_class(own), Searchable))
    if kind in ("pipeline", *STAGES):
        raise ValueError(
            f"search takes a {kinds}, and no {kind}; `train pipeline --tagger MODEL` or "
            "--parser MODEL puts the best one in a pipeline"
        )
    raise ValueError(f"search takes the kind of model first ({kinds}), not {kind!r}")


def _model_names(files: Sequence[str]) -> list[str]:
    """en/train.conllu and fr/train.conllu become en-train and fr-train."""
    paths = {file: Path(os.path.abspath(file)) for file in files if not treebanks.is_treebank(file)}
    common_folder = os.path.commonpath([path.parent for path in paths.values()] or [Path()])
    names = []
    for file in files:
        if file in paths:
            folders = paths[file].parent.relative_to(common_folder).parts
            stem = paths[file].name.partition(".")[0]
            names.append("-".join([*folders, stem]))
        else:
            names.append(treebank_name(file))
    return names
