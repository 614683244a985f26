"""Presets. This folder installs as `keras_treenlp.saved_models`."""
