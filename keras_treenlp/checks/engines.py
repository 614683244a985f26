"""Holds native code to TensorFlow, whose gradients central differences check in float64."""

import numpy as np
import tensorflow as tf

from keras_treenlp.checks.copies import clone, mirror_weights
from keras_treenlp.checks.differences import jitter, named_weights
from keras_treenlp.checks.result import Finding, describe_error
from keras_treenlp.checks.samples import encoder_inputs, varied_trees
from keras_treenlp.engine.choice import tracing_for
from keras_treenlp.engine_names import NATIVE, TENSORFLOW
from keras_treenlp.layers import TreeEncoder

_NAME = "native code"
_TOLERANCE = 1e-3  # of an array's largest entry; float32 sums in another order differ by less
_ADVICE = (
    'Train with engine="tensorflow". Unless the equation loses most of its digits in float32, '
    "this is a fault of the native engine: please report it."
)


def compare_engines(encoder: TreeEncoder, generator: np.random.Generator) -> Finding:
    """Runs a float32 copy of a built encoder, whose cell compiles, on both engines."""
    try:
        found, expected = _on_both_engines(encoder, generator)
    except Exception as error:  # The user's code may raise anything.
        return Finding(_NAME, False, describe_error(error), advice=_ADVICE)
    # Against the floor, a gradient that is zero but for rounding raises no alarm.
    floor = _TOLERANCE * max(np.abs(array).max() for array in expected.values())
    errors = {
        name: np.abs(found[name] - array).max() / max(np.abs(array).max(), floor, 1e-30)
        for name, array in expected.items()
    }
    if wrong := [name for name, error in errors.items() if not error <= _TOLERANCE]:
        text = f"differs from TensorFlow in {', '.join(wrong)}"
        return Finding(_NAME, False, text, advice=_ADVICE)
    text = f"outputs and gradients are TensorFlow's within {max(errors.values()):.1e}, in float32"
    return Finding(_NAME, True, text)


def _on_both_engines(
    original: TreeEncoder, generator: np.random.Generator
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    encoder = clone(original, {"engine": NATIVE})
    mirror_weights(original, encoder)
    jitter(encoder, generator)
    encoder.dropout, encoder.roots_only = 0.0, False
    # The engines draw other random numbers, so a cell with dropout is compared without it.
    program = encoder.program(bool(encoder.num_categories), training=True)
    training = not program.is_random()
    trees = varied_trees("w", [], [], binary=False)
    inputs = encoder_inputs(trees, encoder.input_width, encoder.num_categories, generator)
    vectors = tf.cast(inputs["vectors"].values, tf.float32)
    mix = generator.normal(size=(len(vectors), encoder.units)).astype(np.float32)
    sources = {"the words": vectors, **{n: w.value for n, w in named_weights(encoder).items()}}

    def run(engine: str) -> dict[str, tf.Tensor]:
        with tracing_for(engine), tf.GradientTape() as tape:
            tape.watch(vectors)
            batch = inputs | {"vectors": inputs["vectors"].with_values(vectors)}
            outputs = encoder(batch, training=training).values
            total = tf.reduce_sum(mix * outputs)
        gradients = tape.gradient(total, sources, unconnected_gradients="zero")
        named = {f"the gradient of {n}": tf.convert_to_tensor(g) for n, g in gradients.items()}
        return {"the outputs": outputs, **named}

    both = tf.function(run, autograph=False)(NATIVE), run(TENSORFLOW)
    return tf.nest.map_structure(np.asarray, both)
