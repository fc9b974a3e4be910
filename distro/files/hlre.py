"""HLRE at work on files."""

from distrolearn.files.lre import HLREAdapter

__all__ = ["HLREAdapter"]
