"""What a trained model has learned, what it gets wrong, and what it is unsure of."""

from distrolearn.inspection.choosing import least_sure
from distrolearn.inspection.errors.report import ErrorReport
from distrolearn.inspection.geometry import label_rank, nearest_labels
from distrolearn.inspection.report import describe, draw

__all__ = ["ErrorReport", "describe", "draw", "label_rank", "least_sure", "nearest_labels"]
