"""The preset's teacher: a frozen sentence encoder, under a small head that SST's labels trained."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from keras_treenlp.data.hub_model import HubModel
from keras_treenlp.distillation.scoring import score_phrases
from keras_treenlp.experiments.progress import Progress

ENCODER = "intfloat/e5-base-v2"


class ByteLinear(torch.nn.Module):
    """A linear layer on 8-bit integers, with a scale per row. It is twice as fast on a CPU."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.scales = layer.weight.data.abs().amax(dim=1) / 127
        self.kernel = (layer.weight.data.T / self.scales).round().to(torch.int8).contiguous()
        self.bias = layer.bias.data

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(end_dim=-2)
        scales = rows.abs().amax(dim=1, keepdim=True) / 127
        products = torch._int_mm((rows / scales).round_().to(torch.int8), self.kernel)
        outputs = torch.addcmul(self.bias, products.float().mul_(scales), self.scales)
        return outputs.unflatten(0, inputs.shape[:-1])


class Encoder:
    """Keeps each vector in `file`, so that another head or recipe costs little."""

    def __init__(self, file: Path) -> None:
        self._file, self._model = file, HubModel(ENCODER)
        network = self._model.network
        for name, layer in list(network.named_modules()):
            if isinstance(layer, torch.nn.Linear):
                network.set_submodule(name, ByteLinear(layer))

    def vectors(self, texts: Sequence[str], progress: Progress) -> np.ndarray:
        """The encoder ignores case."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(map(str.lower, texts)))}
        found = score_phrases(self._model, list(rows), self._file, progress)
        return found[[rows[text.lower()] for text in texts]]
