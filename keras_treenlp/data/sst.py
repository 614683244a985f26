"""The Stanford Sentiment Treebank, with its trees, as a TensorFlow Datasets builder."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import requests
import tensorflow_datasets as tfds
from tensorflow_datasets.core.download.checksums import UrlInfo
from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.reading import iter_trees
from keras_treenlp.io.splits import available_splits
from keras_treenlp.trees import Tree
from keras_treenlp.trees.tree import Brackets

URL = "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip"
SHA256 = "5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc"
SIZE = 789_539


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """Does nothing: TFDS would ask Google Cloud about a data set that it does not host."""


class SstTrees(tfds.core.GeneratorBasedBuilder):
    """The splits `train`, `dev` and `test`, in their original order.

    Each example has `tree` (brackets, for `Tree.from_string`), `sentence` and the root's `label`.

    Args:
        archive: A local copy of the zip. Without one it is downloaded, and its checksum verified.
        data_dir: Where to cache it. By default `$TFDS_DATA_DIR`, else `~/tensorflow_datasets`.
    """

    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS = (tfds.core.BuilderConfig(name="public", description="The published zip."),)

    def __init__(self, archive: PathLike | None = None, *, data_dir: PathLike | None = None):
        self._archive = None if archive is None else Path(archive)
        if self._archive and not available_splits(self._archive):
            raise InputError(f"{archive} holds no train, dev or test trees. Get it from {URL}.")
        # The checksum names the cache, so a different zip never finds another's trees there.
        checksum = _checksum(self._archive) if self._archive else SHA256
        local = tfds.core.BuilderConfig(name=f"zip_{checksum[:12]}")
        super().__init__(data_dir=data_dir, config="public" if checksum == SHA256 else local)

    @property
    def url_infos(self) -> dict[str, UrlInfo]:
        """What TFDS verifies the download against."""
        return {URL: UrlInfo(size=SIZE, checksum=SHA256, filename=None)}

    def prepare(self) -> None:
        """Fills the cache unless it is full already. Progress goes to standard error."""
        config = tfds.download.DownloadConfig(try_download_gcs=False)
        try:
            with redirect_stdout(sys.stderr):
                self.download_and_prepare(download_config=config)
        except (OSError, tfds.download.DownloadError, NonMatchingChecksumError) as error:
            raise InputError(
                f"Cannot fetch the Stanford Sentiment Treebank into {self.data_dir_root}: "
                f"{_root_cause(error)}. Download {URL} yourself, and name that zip instead of sst."
            ) from error

    def trees(self, split: str, brackets: Brackets = "label") -> Iterator[Tree]:
        """Prepares the data set, and yields the trees of one split."""
        self.prepare()
        if split not in self.info.splits:
            raise InputError(
                f"sst has no {split} split. Choose from {', '.join(self.info.splits)}."
            )
        for batch in self.as_dataset(split=split, batch_size=512).as_numpy_iterator():
            for text in batch["tree"]:
                yield Tree.from_string(text.decode(), brackets=brackets)

    def _info(self) -> tfds.core.DatasetInfo:
        return _LocalInfo(
            builder=self,
            description="Sentences of film reviews, with a sentiment from 0 to 4 on every phrase.",
            homepage="https://nlp.stanford.edu/sentiment/",
            citation="Socher et al. 2013, Recursive Deep Models for Semantic Compositionality "
            "Over a Sentiment Treebank",
            features=tfds.features.FeaturesDict(
                {
                    "tree": tfds.features.Text(),
                    "sentence": tfds.features.Text(),
                    "label": tfds.features.ClassLabel(names=list("01234")),
                }
            ),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        archive = self._archive
        if archive is None:
            requests.head(URL, timeout=30)  # Offline, this fails at once; TFDS retries for minutes.
            archive = Path(dl_manager.download(URL))
        splits = available_splits(archive)
        return {split: self._generate_examples(archive, split) for split in splits}

    def _generate_examples(self, archive: Path, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, tree in enumerate(iter_trees(archive, split=split)):
            sentence = " ".join(tree.tokens())
            yield index, {"tree": str(tree), "sentence": sentence, "label": tree.label}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _root_cause(error: BaseException) -> str:
    """The plain reason beneath the layers that the HTTP libraries wrap around it."""
    if isinstance(error, NonMatchingChecksumError):
        return "the download has the wrong checksum"
    while cause := error.__cause__ or error.__context__:
        error = cause
    return (getattr(error, "strerror", None) or str(error)).rstrip(".")
