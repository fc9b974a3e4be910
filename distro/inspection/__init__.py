"""What a trained model has learned, as a report and as pictures."""

from distrolearn.inspection.geometry import nearest_labels

__all__ = ["nearest_labels"]
