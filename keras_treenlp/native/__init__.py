"""Runs a tree network as machine code that is generated from its program. Imports no TensorFlow."""
