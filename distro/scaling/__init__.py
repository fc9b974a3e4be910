"""Many files and many settings, on local cores or on a Dask cluster."""

from distrolearn.scaling.files import predict_files
from distrolearn.scaling.searching import search

__all__ = ["predict_files", "search"]
