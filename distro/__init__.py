"""Structured prediction with learned label vectors and compiled inference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distrolearn.classifying.classifier import Classifier as Classifier
    from distrolearn.core.batch import Batch as Batch
    from distrolearn.core.constraints import Boundary as Boundary
    from distrolearn.core.constraints import Constraint as Constraint
    from distrolearn.core.labels import LabelSet as LabelSet
    from distrolearn.core.part import Operands as Operands
    from distrolearn.core.part import Parameter as Parameter
    from distrolearn.core.part import Part as Part
    from distrolearn.core.part import Wiring as Wiring
    from distrolearn.core.products import Emission as Emission
    from distrolearn.core.products import TensorProduct as TensorProduct
    from distrolearn.core.products import Transition as Transition
    from distrolearn.errors import ModelFileError as ModelFileError
    from distrolearn.estimator import load as load
    from distrolearn.learning.adagrad import AdaGrad as AdaGrad
    from distrolearn.learning.alternation import alternating as alternating
    from distrolearn.learning.full_batch import LBFGS as LBFGS
    from distrolearn.learning.full_batch import ConjugateGradient as ConjugateGradient
    from distrolearn.learning.losses import CRF as CRF
    from distrolearn.learning.losses import Perceptron as Perceptron
    from distrolearn.learning.losses import StructuredSVM as StructuredSVM
    from distrolearn.learning.optimisers import Adam as Adam
    from distrolearn.learning.schedule import Stage as Stage
    from distrolearn.learning.training import Monitor as Monitor
    from distrolearn.model import Model as Model
    from distrolearn.parsing.parser import Parser as Parser
    from distrolearn.relational.hlre import HLRE as HLRE
    from distrolearn.relational.lre import LRE as LRE
    from distrolearn.relational.parts import Compose as Compose
    from distrolearn.relational.parts import Relation as Relation
    from distrolearn.structures.base import Structure as Structure
    from distrolearn.structures.chain import Chain as Chain
    from distrolearn.structures.factor_graph import FactorGraph as FactorGraph
    from distrolearn.structures.multiclass import Multiclass as Multiclass
    from distrolearn.structures.tree import Tree as Tree
    from distrolearn.tagging.tagger import Tagger as Tagger

# Each module is imported on first use, so that `--help` loads no numba.
_EXPORTS = {
    "classifying.classifier": "Classifier",
    "core.batch": "Batch",
    "core.constraints": "Boundary Constraint",
    "core.labels": "LabelSet",
    "core.part": "Operands Parameter Part Wiring",
    "core.products": "Emission TensorProduct Transition",
    "errors": "ModelFileError",
    "estimator": "load",
    "learning.adagrad": "AdaGrad",
    "learning.alternation": "alternating",
    "learning.full_batch": "ConjugateGradient LBFGS",
    "learning.losses": "CRF Perceptron StructuredSVM",
    "learning.optimisers": "Adam",
    "learning.schedule": "Stage",
    "learning.training": "Monitor",
    "model": "Model",
    "parsing.parser": "Parser",
    "relational.hlre": "HLRE",
    "relational.lre": "LRE",
    "relational.parts": "Compose Relation",
    "structures.base": "Structure",
    "structures.chain": "Chain",
    "structures.factor_graph": "FactorGraph",
    "structures.multiclass": "Multiclass",
    "structures.tree": "Tree",
    "tagging.tagger": "Tagger",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
