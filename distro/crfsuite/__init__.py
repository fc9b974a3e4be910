"""A drop-in for `sklearn_crfsuite`. Only the modules `metrics` and `scorers` need scikit-learn."""

from distrolearn.crfsuite.estimator import CRF

__all__ = ["CRF"]
