"""Whole jobs: the run that trains a model, and what the commands do with it."""
