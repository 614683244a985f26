"""Applies a cell to a whole forest: the schedule and the traversals."""
