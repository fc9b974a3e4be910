"""A pipeline at work on files."""

from distrolearn.files.adapter import FileAdapter


class PipelineAdapter(FileAdapter):
    """Runs a `Pipeline` over raw text or CoNLL-U."""
