import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_treenlp.text.flat_tokenizer import split_texts


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It isn't Bob's, I can't say.", "It is n't Bob 's , I ca n't say ."),
        ("It isn\u2019t \u201cgood\u201d\u2026", "It is n't `` good '' ..."),
        ('He said "no" (twice)', "He said `` no '' ( twice )"),
        ("Mr. Li paid $1,000.50 in the U.S. today", "Mr. Li paid $ 1,000.50 in the U.S. today"),
        ("R&amp;B &lt;3 &quot;don&#39;t&quot; &amp;lt;", "R & B <3 `` do n't '' & lt ;"),
        ("well-made--or not", "well-made -- or not"),
        ("great👍🏽👍 :(", "great 👍 👍 :("),
        ("Не плохо, नमस्ते", "Не плохо , नमस्ते"),  # noqa: RUF001
        ("很好。", "很 好 。"),
        ("a\x00b\u00a0c", "a b c"),
    ],
)
def test_tokens_follow_the_treebank(text, tokens):
    assert split_texts([text], reads_escapes=True)[0].tokens == tokens.split()


def test_escapes_stay_as_they_are_unless_they_are_to_be_read():
    tokens = split_texts(["R&amp;B don&#39;t http://a.b/?c&amp;d"])[0].tokens
    assert " ".join(tokens) == "R & amp ; B don & # 39 ; t http://a.b/?c&amp;d"


def test_a_token_keeps_its_place_in_code_points():
    text = "😀 café  isn\u2019t \u201cbad\u201d"
    words = split_texts(["before", text])[1]
    found = [text[start:stop] for start, stop in zip(words.starts, words.stops, strict=True)]
    assert found == ["😀", "café", "is", "n\u2019t", "\u201c", "bad", "\u201d"]


def test_sentences_open_after_a_stop_or_an_empty_line():
    words = split_texts(['Dr. No left. "Why?" he asked! Fine\n\nthen'])[0]
    opening = [t for t, opens in zip(words.tokens, words.opens_sentence, strict=True) if opens]
    assert opening == ["Dr.", "``", "Fine", "then"]


@given(st.lists(st.text(max_size=30), min_size=1, max_size=4))
def test_any_text_gets_tokens_in_order_whatever_shares_its_batch(texts):
    for text, words in zip(texts, split_texts(texts), strict=True):
        assert words == split_texts([text])[0]
        places = [at for span in zip(words.starts, words.stops, strict=True) for at in span]
        assert places == sorted(places)
        assert places[-1] <= len(text)


def test_it_agrees_with_nltk_on_web_text(shared_data):
    from benchmarks.text import agreement_with_nltk

    treebank = (shared_data / "ud" / "en_ewt-ud-dev.conllu").read_text(encoding="utf-8")
    assert agreement_with_nltk([each.metadata["text"] for each in conllu.parse(treebank)]) >= 0.98
