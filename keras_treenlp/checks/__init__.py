"""Checks of a model or a cell, to run before a long training."""
