"""Every private name of Keras, TensorFlow and keras-tuner that the package relies on.

Each has a test in `tests/compat/`, which fails when a new release changes it.
"""
