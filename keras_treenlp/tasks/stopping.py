"""How long to train where no number of epochs suits every data set."""

import math

from keras_treenlp.training.recipe import Recipe

_MOST_EPOCHS = 30
# On a small set an epoch has few steps and its dev score is noisy, so the wait takes more epochs.
_STEPS_TO_WAIT, _LEAST_PATIENCE, _MOST_PATIENCE = 200, 3, 8


def while_dev_improves(recipe: Recipe, examples: int) -> dict[str, int]:
    """The settings to add. None are, if `recipe` was given its epochs or told never to stop."""
    given = recipe.given()
    if "epochs" in given or given.get("patience") == 0:
        return {}
    if "patience" in given:
        return {"epochs": _MOST_EPOCHS}
    patience = math.ceil(_STEPS_TO_WAIT / math.ceil(examples / recipe.batch_size))
    return {"epochs": _MOST_EPOCHS, "patience": min(max(patience, _LEAST_PATIENCE), _MOST_PATIENCE)}
