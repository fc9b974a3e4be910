"""What a trained model has learned, as a report and as pictures."""

from distrolearn.inspection.geometry import label_rank, nearest_labels
from distrolearn.inspection.report import describe, draw

__all__ = ["describe", "draw", "label_rank", "nearest_labels"]
