"""Reads what a saved model holds, and runs its programs. Imports no TensorFlow."""
