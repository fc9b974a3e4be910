"""Which adapter runs which model."""

from typing import Any

from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.files.classifier import ClassifierAdapter
from distrolearn.files.lre import HLREAdapter, LREAdapter
from distrolearn.files.parser import ParserAdapter
from distrolearn.files.tagger import TaggerAdapter


def adapter_for(model: Any, reading: ReadOptions) -> FileAdapter:
    """The adapter of a ready-made model."""
    match model:
        case Tagger():
            return TaggerAdapter(model, reading)
        case Parser():
            return ParserAdapter(model, reading)
        case Classifier():
            return ClassifierAdapter(model, reading)
        case LRE():
            return LREAdapter(model, reading)
        case HLRE():
            return HLREAdapter(model, reading)
    raise ValueError("this is a custom Model, which reads no files: use it from Python")
