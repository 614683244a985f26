"""Whole jobs: a run that can resume, and comparisons of runs."""
