import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_treenlp.compat.tensorflow_internals import is_being_saved, is_default_strategy
from keras_treenlp.compat.variable_memory import VariableMemory, read_in_place


@pytest.mark.parametrize("shape", [(), (3, 2)])
def test_a_write_reaches_the_variable_and_nothing_that_shared_its_memory(shape):
    variable, tensor = keras.Variable("zeros", shape), tf.ones(shape)
    variable.assign(tensor)
    with VariableMemory() as memory:
        memory.array(variable)[...] = 2
    np.testing.assert_array_equal([variable, tensor], [np.full(shape, 2), np.ones(shape)])


def add_in_a_graph(variable):
    @tf.function(autograph=False)
    def add():
        variable.value.assign_add(tf.ones(4), read_value=False)

    add()


@pytest.mark.parametrize(
    "use",
    [
        lambda variable: variable.numpy(),
        lambda variable: variable.assign(tf.ones(4)),
        lambda variable: tf.gather(variable.value, [0]),
        add_in_a_graph,
        lambda variable: tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=tf.float32),
    ],
)
def test_any_op_on_the_variable_is_noticed_and_no_other(use):
    variable, other = keras.Variable("zeros", (4,)), keras.Variable("zeros", (4,))
    with VariableMemory() as memory:
        memory.array(variable)
        memory.is_outdated = False
        use(other)
        assert not memory.is_outdated
        use(variable)
        assert memory.is_outdated
        memory.array(variable)[:] = 7
    assert variable.numpy().tolist() == [7] * 4


def test_a_table_that_was_gathered_from_is_read_without_a_copy():
    variable = keras.Variable("ones", (100, 4))
    tf.gather(variable.value, [0])
    assert np.shares_memory(read_in_place(variable), read_in_place(variable))


def test_saving_and_strategies_are_recognized(tmp_path):
    seen, module = [], tf.Module()
    module.run = tf.function(lambda: seen.append(is_being_saved()), input_signature=[])
    tf.saved_model.save(module, tmp_path)
    assert seen[0]
    assert not is_being_saved()
    assert is_default_strategy(tf.distribute.get_strategy())
    assert not is_default_strategy(tf.distribute.OneDeviceStrategy("/cpu:0"))
