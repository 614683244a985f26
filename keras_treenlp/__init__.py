"""Neural networks over trees of language, for Keras."""

__version__ = "0.1.0"
