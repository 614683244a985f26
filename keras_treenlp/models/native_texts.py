"""Texts for native code to classify. Each batch is parsed when its turn comes."""

import numpy as np
import tensorflow as tf

from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.models.native_backbone import NativeBackbone
from keras_treenlp.models.text_input import judge_language, text_order
from keras_treenlp.text.batches import parse_flat
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.native_loop import Batch, HeldData
from keras_treenlp.trees import Text


class HeldTexts(HeldData):
    """Only the roots are scored."""

    def __init__(
        self, texts: list[Text], batch_size: int, parser: Parser, backbone: NativeBackbone
    ) -> None:
        judge_language(texts, parser)
        self._texts, self.order = texts, text_order(texts, batch_size)
        self._parser, self._backbone = parser.flat(), backbone

    def batch(self, examples: np.ndarray) -> Batch:
        texts = [self._texts[row] for row in examples]
        trees = parse_flat(texts, self._parser, warn=False)
        ids = self._backbone.embedding.number_tokens(as_tensor(trees.tokens))
        words = np.append(ids, -1)[trees.leaves]
        arrays = {"splits": trees.splits, "parents": trees.parents, "words": words}
        if self._backbone.ngrams is not None:
            tokens = tf.gather(as_tensor(["", *trees.tokens]), trees.leaves + 1)
            arrays["evidence"] = self._backbone.evidence(arrays, tokens)
        return self._backbone.forest(arrays, scored=trees.parents < 0), np.arange(len(texts))
