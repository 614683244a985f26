"""A transformer from the Hugging Face hub or a folder, run through PyTorch, which is optional."""

import hashlib
import html
import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike

_TOKENS_PER_BATCH = 2048
_MOST_TOKENS = 512
_POOLING = "1_Pooling/config.json"  # where a sentence-transformers model says how it pools
_HUB_NAME = re.compile(r"(\w[\w.-]*)/\w[\w.-]*")
_FILE_ENDINGS = (".txt", ".vec", ".gz", ".bin", ".zip", ".tar", ".tgz", ".tsv", ".csv")


def names_hub_model(name: PathLike) -> bool:
    """Whether it is a model's folder, or has the form `owner/model` and is no path."""
    if Path(name, "config.json").is_file():
        return True
    match = _HUB_NAME.fullmatch(name) if isinstance(name, str) else None
    return bool(match and not Path(match[1]).exists() and not match[0].endswith(_FILE_ENDINGS))


class HubModel:
    """A text classifier or a sentence encoder. No code from the hub is run.

    Args:
        name: Its name on the hub, or a folder that `save_pretrained` wrote.
        as_encoder: Leave out a classifier's head.

    Attributes:
        classes: Those of a classifier. An encoder has none.
    """

    def __init__(self, name: PathLike, as_encoder: bool = False) -> None:
        self.name = os.fspath(name)
        try:
            import torch
            import transformers
        except ImportError:
            raise InputError(
                f"To use {self.name}, run this in a clone: pip install '.[hub]'"
            ) from None
        self._torch = torch
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        with self._loading(transformers.utils.logging):
            options: dict[str, Any] = {"trust_remote_code": False}
            config = transformers.AutoConfig.from_pretrained(self.name, **options)
            self.classes = self._classes_of(config, as_encoder)
            classifier = transformers.AutoModelForSequenceClassification
            kind = classifier if self.classes else transformers.AutoModel
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, **options)
            self.network = kind.from_pretrained(self.name, **options).float().eval()
            self._reads_first_token = not self.classes and self._pools_first_token()
        self.network.to(self._device)
        # RoBERTa keeps two of its positions for itself.
        positions = getattr(config, "max_position_embeddings", _MOST_TOKENS) - 2
        self._most_tokens = min(self._tokenizer.model_max_length, positions, _MOST_TOKENS)
        self._spellings: dict[str, str] = {}

    @contextmanager
    def _loading(self, logging: Any) -> Iterator[None]:
        """Keeps the library's bars and reports off the terminal, and makes its errors plain."""
        level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # The network, the files and the config each have their own.
            cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
            raise InputError(
                f"Cannot load {self.name}: {cause}. Name a model on the Hugging Face hub, such as "
                "sentence-transformers/all-MiniLM-L6-v2, or a folder that holds one."
            ) from error
        finally:
            logging.set_verbosity(level)
            if had_bars:
                logging.enable_progress_bar()

    def _classes_of(self, config: Any, as_encoder: bool) -> list[str]:
        kinds = config.architectures or []
        if as_encoder or not any(kind.endswith("ForSequenceClassification") for kind in kinds):
            if config.is_encoder_decoder:
                raise InputError(f"{self.name} writes text. Name a classifier or an encoder.")
            return []
        if config.num_labels < 2 or config.problem_type not in (
            None,
            "single_label_classification",
        ):
            raise InputError(f"{self.name} does not choose one class of several. Name another.")
        return [str(config.id2label[column]) for column in range(config.num_labels)]

    def _pools_first_token(self) -> bool:
        from transformers.utils import cached_file

        try:
            file = cached_file(self.name, _POOLING)
        except OSError:
            return False
        settings = json.loads(Path(str(file)).read_text(encoding="utf-8"))
        return settings.get("pooling_mode_cls_token") or settings.get("pooling_mode") == "cls"

    def digest(self) -> str:
        """Of its weights, which a name alone does not settle."""
        digest = hashlib.sha256(json.dumps([self.classes, self._reads_first_token]).encode())
        for weight in self.network.parameters():
            digest.update(weight.detach().cpu().contiguous().numpy())
        return digest.hexdigest()

    def whole_words(self) -> Iterator[str]:
        """The words that are one token to it. In most tokenizers the common ones come first."""
        tokens = self._tokenizer.batch_decode([[each] for each in range(len(self._tokenizer))])
        for start in range(0, len(tokens), _TOKENS_PER_BATCH):
            stripped = map(str.strip, tokens[start : start + _TOKENS_PER_BATCH])
            if words := [word for word in stripped if word.isalpha()]:
                spaced = [f" {word}" for word in words]
                found = self._tokenizer(spaced, add_special_tokens=False)["input_ids"]
                yield from (word for word, ids in zip(words, found, strict=True) if len(ids) == 1)

    def score(self, texts: Sequence[str]) -> np.ndarray:
        """Gives `[text, class]` probabilities, or `[text, unit]` vectors of length 1."""
        readable = ["".join(map(self._spelled_out, html.unescape(text))) for text in texts]
        tokens = self._tokenizer(readable, truncation=True, max_length=self._most_tokens)
        # A tokenizer that adds no marks gives nothing for a text of characters that it drops.
        ids = [each or [self._tokenizer.unk_token_id or 0] for each in tokens["input_ids"]]
        lengths, rows, scores = np.array([*map(len, ids)]), [], []
        for length in np.unique(lengths):  # Texts of one length need no padding.
            alike, size = np.flatnonzero(lengths == length), max(_TOKENS_PER_BATCH // length, 1)
            rows.append(alike)
            for batch in np.split(alike, range(size, len(alike), size)):
                scores.append(self._run([ids[row] for row in batch]))
        return np.concatenate(scores)[np.concatenate(rows).argsort()]

    def _run(self, ids: list[list[int]]) -> np.ndarray:
        torch = self._torch
        with torch.inference_mode():
            batch = torch.tensor(ids, device=self._device)
            outputs = self.network(input_ids=batch, attention_mask=torch.ones_like(batch))
            if self.classes:
                return outputs.logits.softmax(dim=1).cpu().numpy()
            states = outputs.last_hidden_state
            pooled = states[:, 0] if self._reads_first_token else states.mean(dim=1)
            return torch.nn.functional.normalize(pooled, dim=1).cpu().numpy()

    def _spelled_out(self, character: str) -> str:
        """Many models know no emoji, but they know the words in their names."""
        if unicodedata.category(character) != "So":
            return character
        if character not in self._spellings:
            ids = self._tokenizer(character, add_special_tokens=False)["input_ids"]
            is_unknown = self._tokenizer.unk_token_id in ids
            name = unicodedata.name(character, character).lower().removesuffix(" sign")
            self._spellings[character] = f" {name} " if is_unknown else character
        return self._spellings[character]
