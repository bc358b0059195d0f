"""The same leak-free comparison, on a user's own corpus."""

from sentilab.study.methods import combined_pipeline

__all__ = ["combined_pipeline"]
