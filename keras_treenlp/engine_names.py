"""What `engine=` and `--engine` take. Checking a name needs no TensorFlow."""

from typing import Literal, get_args

from keras_treenlp.errors import InputError

EngineName = Literal["auto", "native", "tensorflow"]
ENGINES: tuple[EngineName, ...] = get_args(EngineName)
AUTO, NATIVE, TENSORFLOW = ENGINES


def checked_engine(name: str) -> EngineName:
    for engine in ENGINES:
        if name == engine:
            return engine
    raise InputError(f"`engine` must be one of {', '.join(ENGINES)}. Received: engine={name!r}")
