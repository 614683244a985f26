import io
import sys

import pytest

import keras_treenlp as tn
from tests.inputs import INPUTS


@pytest.fixture
def read(monkeypatch):
    """From standard input, which can be read only once."""

    def read(text, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return [(each.text, each.label) for each in tn.read_texts("-", **options)]

    return read


@pytest.mark.parametrize(
    "lines",
    [
        ["#1 best film ever", "#awful", "Great fun"],
        ["#1 best film ever"],
        ["Call, text, or write", "Well, no"],
        ["Call,text,whatever!", "It cost 1,000"],
        ["\tAn indented review"],
        ["{sigh} not again"],
    ],
)
def test_prose_is_read_line_by_line(read, lines):
    assert read("\n".join(lines)) == [(line.strip(), None) for line in lines]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("text,label\nGreat film,1", None),
        ('\n"Label"; "Text"\n1;Great film', None),
        ("ID\tText\tLabel\n7\tGreat film\t1", None),
        ('{"text": "Great film", "label": 1}', None),
        ("sentence\tlabel\nGreat film\t1", {"text": "sentence"}),
    ],
)
def test_a_plain_table_needs_no_extension(read, text, columns):
    assert read(text, columns=columns) == [("Great film", "1")]


@pytest.mark.parametrize(
    "first", ["sentence,label", "pair_ID\tsentence_A\tsentence_B", "Great film\t1", "text"]
)
def test_what_may_be_a_table_asks_for_its_format(read, first):
    with pytest.raises(tn.InputError, match=r"line 1: .*--(columns|format table).*--format text"):
        read(first)
    assert read(first, format="text") == [(first, None)]


def test_trees_are_known_beneath_their_comments(read):
    assert read("# See f(x)\n\n(1 good)") == [("good", "1")]
    assert read((INPUTS / "words.conllu").read_text())[0] == ("I ca n't swim", "VERB")


def test_a_header_under_a_title_asks_for_the_format(read):
    with pytest.raises(tn.InputError, match=r"line 3: .*--format table"):
        read("Survey\n\ntext\tlabel\nGreat film\t1")
