"""Exact search over score tables. Knows no feature or weight."""

from distrolearn.inference.checked import enumerate_best, forward_backward, k_best, viterbi
from distrolearn.inference.validation import InferenceError

__all__ = ["InferenceError", "enumerate_best", "forward_backward", "k_best", "viterbi"]
