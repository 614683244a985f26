"""Learns words, or words and their composition, from text without labels."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras

from keras_treenlp.cells import Cell
from keras_treenlp.data.census import Census
from keras_treenlp.data.corpus import Corpus, as_word_rows
from keras_treenlp.engine_names import AUTO, EngineName, checked_engine
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.frames import is_frame
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.io.reading import from_pandas, iter_examples
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.counted_words import set_from_counts
from keras_treenlp.models.parser_lookup import ParserLike, frozen_parser, get_parser
from keras_treenlp.models.rbm_pretraining import prepare_rbms
from keras_treenlp.models.transfer import Init, Vectors
from keras_treenlp.models.unsupervised import TreeAutoencoder, WindowRanker, WordModel
from keras_treenlp.presets import ENGLISH
from keras_treenlp.text.batches import parse_examples
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees.texts import Example, LocatedTree, Place, Text, TooLong
from keras_treenlp.trees.tree import Tree

_COUNTING_WINDOW = 21


def pretrain(
    corpus: PathLike | Iterable[str | Text | Tree],
    objective: str | None = None,
    cell: Cell | str | None = None,
    *,
    vectors: Vectors = None,
    init: Init = None,
    recipe: RecipeLike = None,
    parser: ParserLike | None = None,
    format: Format | None = None,
    too_long: TooLong = "refuse",
    engine: EngineName = AUTO,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: Any = "auto",
    **settings: Any,
) -> WordModel:
    """Gives a model to `save`, to `embed` with, and to pass as `init` to another.

    Args:
        corpus: A file of texts or trees, or any iterable of them. It is read once, and kept in
            temporary files rather than in memory. Labels are not read.
        objective: "cooccurrence" or "contrastive" for words, "autoencoder" for a cell too,
            or "rbm" for the hidden layers of a tagger or of "feedforward".
        cell: The cell to train or, for words alone, the one whose width of word they get.
        parser: As in `tn.parse`, and so is `too_long`. A model carries the one that is named.
        format: That of the file, as in `tn.read_texts`.
        engine: As in `compile`.
        callbacks: As in `fit`, and so is `verbose`. Counting uses none of these three.

    The other arguments are as in `TreeClassifier.from_trees`.

    Example:
        words = tn.pretrain("reviews.txt", "cooccurrence")
        words.embed(["not bad"])  # [text, unit]
    """
    checked_engine(engine)
    settings |= {"vectors": vectors, "init": init, "recipe": recipe, "parser": parser}
    model, trees = prepare(corpus, objective, cell, format=format, too_long=too_long, **settings)
    if trees is not None:
        model.compile(engine=engine)
        model.fit(trees, callbacks=callbacks, verbose=verbose)
    return model


def prepare(
    corpus: PathLike | Iterable[str | Text | Tree],
    objective: str | None = None,
    cell: Cell | str | None = None,
    *,
    vectors: Vectors = None,
    init: Init = None,
    recipe: RecipeLike = None,
    parser: ParserLike | None = None,
    format: Format | None = None,
    too_long: TooLong = "refuse",
    **settings: Any,
) -> tuple[WordModel, Corpus | None]:
    """The model of `pretrain` before `fit`, and the trees to fit it on, or None after counting."""
    settings |= {"task": WordModel.task_name, "objective": objective}
    chosen, examples = Recipe.resolve(recipe, **settings).objective, _as_examples(corpus, format)
    if chosen is None:
        raise InputError("Name an objective: cooccurrence, contrastive, autoencoder or rbm.")
    if chosen == "cooccurrence" and (vectors is not None or init is not None):
        raise InputError("Counting starts from nothing, so leave out `vectors` and `init`.")
    builder = BackboneBuilder(cell, recipe, settings, vectors=vectors, init=init, body="any")
    parser = frozen_parser(parser or builder.transfer.parser)
    if chosen == "autoencoder":
        parsed = parse_examples(examples, parser or get_parser(ENGLISH), too_long)
        trees = Corpus(each.tree for each in parsed)
        embedding, encoder = builder.with_cell(Census(trees))
        model = builder.finish(TreeAutoencoder(embedding, encoder, builder.recipe, parser=parser))
        if not builder.transfer.has_decoder():
            model.start_bias(trees)
        return model, trees
    census = Census(trees := Corpus(as_word_rows(examples, too_long)))
    if chosen == "rbm":
        return prepare_rbms(builder, census, parser), trees
    embedding = builder.embedding(census.tokens)
    if chosen == "contrastive":
        return builder.finish(WindowRanker(embedding, builder.recipe, parser=parser)), trees
    builder.set_default("window", _COUNTING_WINDOW)
    counted = WordModel(embedding, builder.recipe, parser=parser)
    set_from_counts(counted, census)
    return counted, None


def _as_examples(corpus: Any, format: Format | None) -> Iterator[Example]:
    if isinstance(corpus, str | os.PathLike) or is_frame(corpus):
        yield from iter_examples(corpus, ReadingOptions(format), labels="ignored", lines=True)
        return
    for index, item in enumerate(from_pandas(corpus)):
        if isinstance(item, Tree):
            yield LocatedTree(item, "corpus", index)
        elif isinstance(item, str | Text):
            text = Text(item) if isinstance(item, str) else item
            yield Text(text.text, place=text.place or Place(f"corpus[{index}]"))
        else:
            raise InputError(f"corpus[{index}] is no text or tree. Received: {shorten(repr(item))}")
