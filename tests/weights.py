import numpy as np


def with_random_weights(layer, scale, seed=0):
    """A new model is nearly linear, and would hide a mistake. `seed` may be a generator."""
    generator = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(generator.normal(scale=scale, size=weight.shape))
    return layer
