"""Whole runs: papermill over the notebooks."""
