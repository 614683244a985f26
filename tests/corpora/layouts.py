"""Writes made-up corpora, and follows the advice of a refusal as a script would."""

import re
import shlex

import keras_treenlp as tn
from keras_treenlp.io.options import ReadingOptions

_ADVICE = re.compile(r"[Pp]ass (--(?:'[^']*'|.)*?)(?: to read it| if | or |[.;,](?: |$))")


def write(folder, files):
    """Gives the file if there is one, and else the folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name if len(files) == 1 else folder


def following_advice(read, **options):
    """Calls `read(ReadingOptions)`, and adds the first options that each refusal says to pass.

    Gives the result and all that was typed.
    """
    typed = []
    for _ in range(3):
        try:
            return read(ReadingOptions(**options)), shlex.join(typed)
        except tn.InputError as error:
            advice = _ADVICE.search(str(error))
            assert advice, error
            typed += (words := shlex.split(advice[1]))
        while words:
            name = words.pop(0).removeprefix("--").replace("-", "_")
            options[name] = True if name == "no_header" else words.pop(0)
    raise AssertionError(f"The advice led nowhere: {typed}")
