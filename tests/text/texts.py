"""Texts that meet each pattern of the tokenizer, and real ones."""

import conllu
from hypothesis import strategies as st

import keras_treenlp as tn

_WITHOUT_SPACES = (
    "a I not Film NASA McCoy cannot Gonna wanna gotta isn't he'd \u2019s N\u2019T '90s 'em "
    "&amp; &lt; &quot; &#39; "
    "Mr. U.S. Ph.D. vs. 1,000 3:15 1\\/2 \\* http://a.b/c? :) ;-) :D <3 .. ... -- ** == "
    ". ! ? , ; : ( ) [ ' \" `` '' - / \u2018 \u201c \u201d \u00bb \u2026 \u2014 \u3002 "
    "\u0130 \u00df \u017f \u212a \u039f\u03a3 \u01c5 \u5f88 \u3042 \u30fc \u0967 \u0301 "
    "\U0001f44d \U0001f3fd \U0001f1e9 \ufe0f \u200d \u200c \u00ad \ud83d"
)
_SPACES = [" ", " ", " ", "  ", "\n", "\n\n", "\r\n", "\t", "\0", "\1", "\x85", "\u00a0", "\u200b"]
FRAGMENTS = [*_WITHOUT_SPACES.split(), *_SPACES, "long" * 12]
# Python and TensorFlow may know different versions of Unicode.
_CHARACTERS = st.characters(exclude_categories=["Cn"])


def odd_texts(most_parts=25):
    parts = st.one_of(*[st.sampled_from(FRAGMENTS)] * 4, _CHARACTERS)
    return st.lists(parts, max_size=most_parts).map("".join)


def real_texts(shared_data):
    """SST dev as one would type it, and English web text."""
    from benchmarks.text import as_typed

    trees = tn.read_trees(shared_data / "sst" / "trainDevTestTrees_PTB.zip", split="dev")
    texts = [as_typed(tree).text for tree in trees]
    for path in sorted((shared_data / "ud").glob("en_*.conllu")):
        texts += [each.metadata["text"] for each in conllu.parse(path.read_text(encoding="utf-8"))]
    assert len(texts) > 5000
    return texts
