"""The objective "rbm" of `tn.pretrain`."""

from keras_treenlp.data.census import Census
from keras_treenlp.errors import InputError
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.counted_words import set_from_counts
from keras_treenlp.models.word_rbms import WordRBMs
from keras_treenlp.text.parser import Parser

_COUNTED_WIDTH = 50
_EPOCHS_PER_LEVEL = 5


def prepare_rbms(builder: BackboneBuilder, census: Census, parser: Parser | None) -> WordRBMs:
    """The words come from `vectors` or `init`, or else from counting within the window."""
    is_counted = builder.transfer.vectors is None and builder.transfer.source is None
    if is_counted:
        builder.set_default("embedding_dim", _COUNTED_WIDTH)
    depth = builder.recipe.depth
    builder.set_default("epochs", _EPOCHS_PER_LEVEL * depth)
    if builder.recipe.epochs < depth:
        raise InputError(f"Each of the {depth} RBMs needs an epoch. Set epochs to {depth} or more.")
    model = WordRBMs(builder.embedding(census.tokens), builder.recipe, parser=parser)
    if is_counted:
        set_from_counts(model, census)
    model.adapt(census.trees)
    return builder.finish(model)
