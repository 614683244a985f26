"""Answers with a saved model. Imports neither TensorFlow nor Keras."""
