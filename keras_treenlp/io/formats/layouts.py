"""Texts whose labels lie outside their files: in a name, or in a file beside them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from keras_treenlp.errors import error_at
from keras_treenlp.io.folders import Found
from keras_treenlp.io.formats.text_rows import read_plain
from keras_treenlp.io.lines import File, name_of, read_lines
from keras_treenlp.trees.texts import Place, Text


def read_layout(found: Found, encoding: str) -> Iterator[Text]:
    if found.layout == "side-by-side":
        yield from _side_by_side(found.files[0], found.files[1], encoding)
        return
    for file, label in zip(found.files, found.labels, strict=True):
        source, lines = name_of(file), read_lines(file, encoding)
        if found.layout == "file-per-class":
            yield from (replace(text, label=label) for text in read_plain(lines, source))
        else:
            text = "\n".join(line for _, line in lines).strip()
            yield Text(text, label, place=Place(source, id=f"{label}/{file.name}"))


def _side_by_side(texts: File, labels: File, encoding: str) -> Iterator[Text]:
    source = name_of(texts)
    both = zip_longest(read_lines(texts, encoding), read_lines(labels, encoding))
    for number, lines in enumerate(both, 1):
        text, label = (line[1].strip() if line else "" for line in lines)
        if not (text or label):
            continue
        if None in lines:
            problem = f"this file and {labels.name} must match line by line, but one ends here."
            raise error_at(source, number, problem)
        yield Text(text, None if label in ("", "_") else label, place=Place(source, number))
