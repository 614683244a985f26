import gzip

import numpy as np
import pytest

from keras_treenlp.data.vectors import read_vectors
from keras_treenlp.errors import InputError
from tests.inputs import INPUTS

EXPECTED = {"soup": [0.5, -0.25], "bad": [-1, 0.125], "café": [0, np.float32(0.01)]}


def as_dict(path, wanted=(), max_extra=9, **arguments):
    words, matrix, _ = read_vectors(path, wanted=wanted, max_extra=max_extra, **arguments)
    assert matrix.dtype == np.float32
    return dict(zip(words, matrix.tolist(), strict=True))


@pytest.fixture
def file_with(tmp_path):
    def write(content):
        (tmp_path / "vectors.txt").write_bytes(content)
        return tmp_path / "vectors.txt"

    return write


@pytest.mark.parametrize("name", ["vectors-header.vec", "vectors-spaces.txt"])
def test_glove_and_word2vec_text_plain_or_gzipped(tmp_path, name):
    (tmp_path / "packed.gz").write_bytes(gzip.compress((INPUTS / name).read_bytes()))
    assert as_dict(INPUTS / name, EXPECTED, 0) == EXPECTED
    assert as_dict(tmp_path / "packed.gz", EXPECTED, 0) == EXPECTED


def test_a_word_may_hold_spaces():
    assert list(as_dict(INPUTS / "vectors-spaces.txt")) == ["soup", ". . .", "bad", "café"]


def test_tabs_runs_of_spaces_and_windows_line_ends(file_with):
    path = file_with(b"\xef\xbb\xbf7\t1\t2\r\n\r\nb  3   4 \r\n")
    assert as_dict(path) == {"7": [1, 2], "b": [3, 4]}


def test_wanted_words_are_kept_beyond_the_cap_and_others_are_not_parsed(file_with):
    path = file_with(b"a 1 1\nb 2 2\nc x x\nd 4 4\n")
    assert list(as_dict(path, {"a", "d", "absent"}, 1)) == ["a", "b", "d"]
    assert read_vectors(path, wanted=[], max_extra=0).matrix.shape == (0, 2)


def test_on_a_clash_the_normal_form_wins_else_the_first(file_with):
    path = file_with(b"The 1 1\nPARIS 2 2\nx 0 0\nthe 3 3\nParis 4 4\nthe 5 5\n")
    assert as_dict(path, max_extra=2, normalize=str.lower) == {"the": [3, 3], "paris": [2, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no vectors"),
        (b"5 300\n", "holds no vectors"),
        (b"a,1,2\n", "line 1: expected a word and its numbers"),
        (b"a 1 2\nb 1\n", "line 2: .*same width"),
        (b"a 1 2\nb 1 2 3\n", "line 2: .*same width"),
        (b"a 1 2\nb 1,5 2\n", "line 2: '1,5' is not a number"),
        (b"a 1,5 2\n", "line 1: '1,5' is not a number"),
        (b"caf\xe9 1 2\n", "line 1: .*Save the vectors as text in UTF-8"),
        (b"1 2\na " + np.float32([0, 2]).tobytes(), "binary format"),
        (b"a 1 2\nb nan 2\n", "line 2: .*NaN"),
        (b"a 1 2\nb 1e99 2\n", "line 2: .*infinity"),
        (b"1 2\na " + np.float32([0.3, -1]).tobytes(), "binary format"),
    ],
)
def test_faulty_files_are_refused(file_with, content, message):
    with pytest.raises(InputError, match=message):
        as_dict(file_with(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone\.txt"):
        as_dict(tmp_path / "gone.txt")


def test_a_first_word_with_spaces_and_accents_is_not_taken_for_binary(file_with):
    assert as_dict(file_with("1 2\nau café 1 2\n".encode())) == {"au café": [1, 2]}


def test_fewer_rows_than_announced_give_a_warning(file_with):
    with pytest.warns(UserWarning, match="has 1 of the 400,000 vectors"):
        assert as_dict(file_with(b"400000 2\na 1 2\n")) == {"a": [1, 2]}


def test_a_word_that_was_cut_in_mid_character_is_left_out(file_with):
    with pytest.warns(UserWarning, match="line 3: the word is broken") as caught:
        found = as_dict(file_with(b"3 2\na 1 2\n" + "好吃".encode()[:-1] + b" 3 4\nb 5 6\n"))
    assert (found, len(caught)) == ({"a": [1, 2], "b": [5, 6]}, 1)


def test_a_zip_must_be_unpacked(file_with, tmp_path):
    with pytest.raises(InputError, match="Unpack it"):
        as_dict(file_with(b"PK\x03\x04\xff").rename(tmp_path / "glove.6B.zip"))
