"""The baselines by name."""

from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.layers.baseline_readers import Convolutional, Recurrent
from keras_treenlp.layers.baseline_sums import BagOfWords, Feedforward

BASELINES: dict[str, type[Baseline]] = {
    "bag": BagOfWords,
    "feedforward": Feedforward,
    "convolutional": Convolutional,
    "recurrent": Recurrent,
}
