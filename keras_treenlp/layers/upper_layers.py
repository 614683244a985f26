"""The layers that make a network of one hidden layer deep."""

import keras


def upper_layers(first: keras.layers.Dense, depth: int) -> list[keras.layers.Dense]:
    """Built layers like `first`, to follow it, so that there are `depth` in all."""
    layers = [
        keras.layers.Dense(
            first.units, first.activation, dtype=first.dtype_policy, name=f"hidden_{level}"
        )
        for level in range(2, depth + 1)
    ]
    for layer in layers:
        layer.build((None, first.units))
    return layers
