"""The penalty on activations, in a native step."""

import numpy as np

from keras_treenlp.models.native_backbone import NativeBackbone
from keras_treenlp.native import heads
from keras_treenlp.native.walker import Walker
from keras_treenlp.training.native_loop import (
    Batch,
)
from keras_treenlp.training.regularizers import KLSparsity


class Sparsity:
    """The KL penalty needs each unit's mean over the batch, so a first walk finds those.

    The main walk then takes the penalty's slope at the means as a cost per activation.
    """

    def __init__(self, backbone: NativeBackbone, weight: float, target: float) -> None:
        self.walker = Walker(heads.with_activation_sums(backbone.program(True)), backbone.is_binary)
        self._costs = np.zeros(backbone.encoder.units, np.float32)
        self.weights = {heads.ACTIVATION_COSTS: self._costs}
        self._penalty = KLSparsity(weight, target)

    def prepare(self, batch: Batch, seed: int) -> float:
        """Sets the costs, and gives what the main walk's loss then lacks of the true one."""
        forest, trees = batch
        self.walker.use_forest(forest)
        self.walker.run(trees, seed, then=lambda *_: None)  # The weights are about to change.
        sums = self.walker.gradient(heads.ACTIVATION_COSTS)
        assert sums is not None
        nodes = (forest.splits[trees + 1] - forest.splits[trees]).sum()
        penalty, slopes = self._penalty.with_slopes(sums / nodes)
        self._costs[:] = slopes / nodes
        return penalty - float(self._costs @ sums)
