"""Checks for your own parts and structures. The built-in ones pass the same checks."""

from distrolearn.testing.parts import check_part, joint_features
from distrolearn.testing.structures import check_structure

__all__ = ["check_part", "check_structure", "joint_features"]
