"""The names of earlier releases: import paths, classes in model files, and classes in pickles.

No other module knows them. When a module or a class moves, add its old place here. Internal
helpers that are gone, or that take other arguments now, have no alias.
"""

import re
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType

SAVED_CLASS_NAMES = {"Outliers": "Abstention", "RelationRivalry": "RelationLoss"}
"""Today's name for each class that a model file may know by another."""

# Old module: where its names are now.
_MODULES = {
    "benchmarks.gpu": "benchmarks.speed.gpu",
    "classifying.classifier": "estimators.classifier.estimator",
    "classifying.inputs": "estimators.classifier.inputs",
    "classifying.matrices": "features.matrices",
    "classifying.task": "files.classifier",
    "classifying.terms": "features.documents.terms",
    "classifying.texts": "features.documents.encoder",
    "cli.classifier": "cli.train.classifier",
    "cli.hlre": "cli.train.hlre",
    "cli.lre": "cli.train.lre",
    "cli.parser": "cli.train.parser",
    "cli.tagger": "cli.train.tagger",
    "cli.training": "cli.train.running",
    "cli.using": "cli.predict",
    "core.arrays": "base.arrays",
    "core.constraints": "parts.constraints",
    "core.narrowing": "storage.quantisation",
    "core.products": "parts.tensor_product",
    "core.threads": "base.threads",
    "datasets.dependencies": "datasets.formats.dependencies",
    "datasets.documents": "datasets.formats.documents",
    "datasets.layout": "datasets.formats.layout",
    "datasets.output": "base.output",
    "datasets.parsing": "datasets.formats.word_finding",
    "datasets.scanning": "datasets.formats.scanning",
    "datasets.sheet": "datasets.formats.parsed_chunk",
    "datasets.sniffing": "datasets.formats.sniffing.choosing",
    "datasets.tables": "datasets.formats.table_rows",
    "datasets.tagged": "datasets.formats.tagged",
    "datasets.text": "datasets.opening",
    "datasets.trees": "datasets.formats.trees",
    "datasets.triplets": "datasets.formats.triplets",
    "datasets.vectors": "datasets.formats.vectors",
    "errors": "base.errors",
    "estimator": "estimators.base",
    "inference.abreast": "inference.chain.batched_viterbi",
    "inference.chain": "inference.chain.viterbi",
    "inference.compiling": "base.compiling",
    "inference.cuda": "inference.gpu.chain",
    "inference.cuda_kernels": "inference.gpu.kernels",
    "inference.eisner": "inference.tree.eisner",
    "inference.elimination": "inference.graph.elimination",
    "inference.enumeration": "inference.graph.enumeration",
    "inference.graph": "inference.graph.solving",
    "inference.lanes": "base.simd",
    "inference.marginals": "inference.chain.forward_backward",
    "inference.pair_states": "inference.chain.second_order_viterbi",
    "inference.paths": "inference.chain.k_best",
    "inference.pruning": "inference.chain.pruned_viterbi",
    "inference.public": "inference.checked",
    "inference.second_order": "inference.chain.second_order",
    "inference.spanning": "inference.tree.chu_liu_edmonds",
    "inference.spanning_marginals": "inference.tree.matrix_tree",
    "inference.trees": "inference.tree.arcs",
    "inference.windows": "inference.chain.higher_order_forward_backward",
    "learning.adagrad": "learning.optimisers.adagrad",
    "learning.full_batch": "learning.optimisers.full_batch",
    "learning.optimisers": "learning.optimisers.base",
    "learning.proximal": "learning.optimisers.proximal",
    "learning.training": "learning.loop",
    "parsing.assembly": "estimators.parser.build",
    "parsing.encoder": "features.arcs.encoder",
    "parsing.features": "features.arcs.features",
    "parsing.nodes": "features.arcs.nodes",
    "parsing.parser": "estimators.parser.estimator",
    "parsing.parts": "parts.arcs",
    "parsing.pruning": "estimators.parser.pruning",
    "parsing.stacking": "estimators.parser.jackknifing",
    "parsing.task": "files.parser",
    "parsing.templates": "estimators.parser.templates",
    "parsing.trees": "estimators.parser.trees",
    "relational.codec": "estimators.hlre.codec",
    "relational.completion": "estimators.lre.completion",
    "relational.facts": "estimators.lre.facts",
    "relational.folding": "estimators.hlre.build",
    "relational.forest": "estimators.hlre.forest",
    "relational.growing": "estimators.lre.growing",
    "relational.hlre": "estimators.hlre.estimator",
    "relational.lre": "estimators.lre.estimator",
    "relational.outliers": "learning.abstention",
    "relational.parts": "parts.relation",
    "relational.ranking": "estimators.lre.ranking",
    "relational.recipes": "estimators.lre.build",
    "relational.rivalry": "learning.relation_loss",
    "relational.rules": "estimators.lre.rules",
    "relational.showing": "inspection.relational",
    "relational.tasks": "files.lre",
    "storage": "storage.model_file",
    "tagging.assembly": "estimators.tagger.build",
    "tagging.confidence": "estimators.tagger.lattice",
    "tagging.crfsuite": "estimators.tagger.crfsuite",
    "tagging.explaining": "estimators.tagger.explaining",
    "tagging.restricting": "estimators.tagger.lattice",
    "tagging.scoring": "metrics.labels",
    "tagging.spans": "metrics.spans",
    "tagging.tagger": "estimators.tagger.estimator",
    "tagging.tagset": "estimators.tagger.tagset",
    "tagging.task": "files.tagger",
    "tagging.token_lists": "datasets.token_lists",
    "tasks": "files.adapter",
    "text.encoder": "features.tokens.encoder",
    "text.hashing": "features.hashing",
    "text.lexicon": "features.tokens.lexicon",
    "text.naming": "features.tokens.word_names",
    "text.templates": "features.tokens.templates",
    "text.tokens": "features.packing",
    "text.traits": "features.traits",
    "text.vectors": "features.vectors",
    "text.windows": "features.tokens.windows",
    "text.words": "features.tokens.words",
}

# Names that were changed, or that did not move with the rest of their module.
_NAMES = {
    "benchmarks.speed.decoders.flat_scores": "benchmarks.speed.scores.flat_scores",
    "benchmarks.speed.decoders.peaked_scores": "benchmarks.speed.scores.peaked_scores",
    "benchmarks.speed.files.write_text": "benchmarks.speed.workload.Workload.text",
    "benchmarks.speed.peers.UDPipe": "benchmarks.speed.udpipe.UDPipe",
    "benchmarks.speed.peers.train_udpipe": "benchmarks.speed.udpipe.train_udpipe",
    "benchmarks.speed.stages.assembly": "benchmarks.speed.assembly.assembly",
    "benchmarks.speed.stages.vector_code": "benchmarks.speed.assembly.vector_code",
    "classifying.task.ClassifierTask": "files.classifier.ClassifierAdapter",
    "cli.printing.plain": "base.strings.printable",
    "cli.using.evaluate": "cli.evaluate.evaluate",
    "core.batch.Answers": "core.batch_arguments.Answers",
    "core.batch.OFF": "core.targets.OFF",
    "core.batch.Shortlist": "core.batch_arguments.Shortlist",
    "core.batch.UNKNOWN": "core.targets.UNKNOWN",
    "core.lists.Lists": "aliases.Retired",
    "core.products.Emission": "parts.emission.Emission",
    "core.products.Transition": "parts.transition.Transition",
    "core.targets.as_instances": "core.user_lists.as_instances",
    "core.targets.flatten": "core.user_lists.flatten",
    "core.targets.instance_weights": "core.user_lists.instance_weights",
    "core.targets.lengths_of": "base.arrays.lengths_of",
    "core.targets.names_in": "core.user_lists.names_in",
    "core.targets.number": "core.user_lists.number",
    "core.targets.number_given": "core.user_lists.number_given",
    "core.targets.split": "base.arrays.split_by_lengths",
    "datasets.documents.Document": "datasets.formats.documents.DocumentRecord",
    "datasets.sheet.Sheet": "datasets.formats.parsed_chunk.ParsedChunk",
    "datasets.tagged.by_sentence": "base.arrays.split_by_lengths",
    "datasets.tagged.unpack": "base.strings.split_packed",
    "datasets.text.Text": "datasets.opening.TextFile",
    "datasets.text.display_name": "base.errors.display_name",
    "datasets.trees.Tree": "datasets.formats.trees.BracketedTree",
    "estimator.load": "loading.load",
    "inference.compiling.Array": "base.types.Array",
    "inference.enumeration.Graph": "inference.graph.flat.FlatGraph",
    "inference.paths.try_every_path": "inference.chain.enumeration.try_every_path",
    "inference.spanning.hill_climb": "inference.tree.hill_climbing.hill_climb",
    "inference.trees.Siblings": "inference.tree.arcs.SiblingScores",
    "learning.optimisers.Adam": "learning.optimisers.adam.Adam",
    "learning.optimisers.Optimiser": "learning.optimisers.base.Optimiser",
    "learning.training.Monitor": "learning.callbacks.Monitor",
    "parsing.encoder.Arcs": "features.arcs.sites.SentenceArcs",
    "parsing.features.MEASURES": "features.arcs.terms.MEASURES",
    "parsing.parser.MOST_WORDS": "estimators.parser.defaults.MOST_WORDS",
    "parsing.pruning.REACH": "estimators.parser.defaults.REACH",
    "parsing.pruning.Shortlist": "estimators.parser.pruning.PrunedArcs",
    "parsing.pruning.shortlist": "estimators.parser.pruning.prune",
    "parsing.stacking.FOLDS": "estimators.parser.defaults.FOLDS",
    "parsing.task.ParserTask": "files.parser.ParserAdapter",
    "relational.completion.default_outliers": "estimators.lre.radii.wide_abstention",
    "relational.completion.published_outliers": "estimators.lre.radii.published_abstention",
    "relational.facts.as_rows": "estimators.lre.rows.as_rows",
    "relational.facts.distinct": "estimators.lre.rows.distinct",
    "relational.folding.TOLERANCE": "estimators.hlre.defaults.TOLERANCE",
    "relational.forest.END": "estimators.hlre.trees.END",
    "relational.forest.as_tree": "estimators.hlre.trees.as_tree",
    "relational.forest.depth_of": "estimators.hlre.trees.depth_of",
    "relational.forest.from_pairs": "estimators.hlre.trees.from_pairs",
    "relational.forest.nodes": "estimators.hlre.trees.nodes",
    "relational.forest.to_pairs": "estimators.hlre.trees.to_pairs",
    "relational.outliers.Outliers": "learning.abstention.Abstention",
    "relational.parts.Compose": "parts.compose.Compose",
    "relational.ranking.Ranking": "estimators.lre.ranking.FilteredRanking",
    "relational.recipes.free_vectors": "estimators.relational.free_vectors",
    "relational.rivalry.RelationRivalry": "learning.relation_loss.RelationLoss",
    "relational.tasks.HLRETask": "files.hlre.HLREAdapter",
    "relational.tasks.LRETask": "files.lre.LREAdapter",
    "storage.arguments_of": "storage.serialising.arguments_of",
    "tagging.assembly.hold_out": "estimators.calibration.hold_out",
    "tagging.scoring.Tally": "metrics.labels.LabelMetrics",
    "tagging.spans.Translation": "metrics.schemes.Translation",
    "tagging.tagset.MOST_LABELS": "estimators.tagger.tag_reading.MOST_LABELS",
    "tagging.tagset.Tags": "features.tags.Tags",
    "tagging.task.TaggerTask": "files.tagger.TaggerAdapter",
    "tagging.task.read_labelled": "files.tagger.TaggerAdapter.read_corpus",
    "tasks.Reading": "files.adapter.ReadOptions",
    "tasks.Task": "files.adapter.FileAdapter",
    "tasks.task_for": "files.kinds.adapter_for",
    "text.naming.feature_names": "features.tokens.encoder.TokenEncoder.feature_names",
    "text.naming.features_at": "features.tokens.encoder.TokenEncoder.features_at",
    "text.naming.unpack": "base.strings.split_packed",
}


class Retired:
    """Stands in for a private class that old pickles hold, and that no model needs any more."""


_PREFIX = "distrolearn."
_OLD_MODULES = {*_MODULES, *(name.rpartition(".")[0] for name in _NAMES)}
_OLD_PACKAGES = {"classifying", "parsing", "relational", "tagging", "text"}


def token_kind(phrase: str) -> tuple[int, int]:
    """The fields of the `TokenKind` that earlier releases stored as this phrase."""
    match = re.fullmatch(
        r"(?:a word|(?P<features>a dict or list of features)"
        r"|a tuple of a word and (?P<inputs>\d+) inputs?)"
        r"(?: with a vector of (?P<vector_size>\d+) numbers)?",
        phrase,
    )
    if match is None:
        raise ValueError(f"{phrase!r:.60} is no kind of token")
    strings = 0 if match["features"] else 1 + int(match["inputs"] or 0)
    return strings, int(match["vector_size"] or 0)


def install() -> None:
    """Let the old paths be imported."""
    sys.meta_path.insert(0, _Importer())


class _Importer:
    """Imports an old module as an empty one, which finds each name in today's on first use.

    An old path that is still in use is imported as usual, and then finds its lost names likewise.
    """

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        old = name.removeprefix(_PREFIX)
        if not name.startswith(_PREFIX) or old not in _OLD_MODULES | _OLD_PACKAGES:
            return None
        current = PathFinder.find_spec(name, path)
        if current is None or current.loader is None:  # A folder of stale caches has no loader.
            return ModuleSpec(name, _Loader(old, None), is_package=old in _OLD_PACKAGES)
        current.loader = _Loader(old, current.loader)
        return current


class _Loader(Loader):
    """Runs the module's own code, if it still has any, and gives it the old names."""

    def __init__(self, old: str, current: Loader | None) -> None:
        self._old = old
        self._current = current

    def __getattr__(self, name: str) -> object:
        """The rest of a loader, such as the `get_code` that `python -m` calls."""
        return getattr(self._current, name)

    def exec_module(self, module: ModuleType) -> None:
        if self._current is not None:
            self._current.exec_module(module)
        vars(module)["__getattr__"] = partial(_find, self._old)


def _find(module: str, name: str) -> object:
    """What an old module called `name`."""
    if f"{module}.{name}" in _NAMES:
        return resolve_name(_PREFIX + _NAMES[f"{module}.{name}"])
    if module in _MODULES and not name.startswith("__") and not _is_submodule(module, name):
        successor = import_module(_PREFIX + _MODULES[module])
        if hasattr(successor, name):
            return getattr(successor, name)
    raise AttributeError(f"module {_PREFIX + module!r} has no attribute {name!r}")


def _is_submodule(module: str, name: str) -> bool:
    """An old module may now be a package, whose own modules the import system must find."""
    path = vars(sys.modules[_PREFIX + module]).get("__path__")
    return path is not None and PathFinder.find_spec(name, path) is not None
