"""Trees and tagged words, laid out as public corpora are."""

import pytest

import keras_treenlp as tn
from keras_treenlp.data.tagged import iter_tagged
from keras_treenlp.io.splits import available_splits
from keras_treenlp.tasks import Source
from tests.corpora.layouts import following_advice, write

pytestmark = pytest.mark.filterwarnings("error")
SNOW = "(S (N Snow) (V fell))"
TAGGED = [(["Ask", "the", "word", "Kim"], ["O", "O", "B-Entity", "B-PER"]), ([","], ["O"])]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.mrg", "( (S (N Snow) (SBAR (-NONE- 0) (S (-NONE- *T*-1))) (V fell)) )", [SNOW]),
        ("a.mrg", f"( (S (-NONE- *)) )\n{SNOW}", [SNOW]),
        ("a.txt", "(V (N Snow) (-NONE- *) fell (P down))", ["(V (N Snow) fell (P down))"]),
        ("a.txt", f"( {SNOW}\n  (ID DIARY,1.1))", [SNOW]),
        (
            "a.txt",
            "( (CODE <P_1>))\n\n( (S (CODE {x}) (NP *con*) (C 0) (NUM 0)) (ID D,2))",
            ["(S (NUM 0))"],
        ),
        ("a.psd", "( (S (NP *-1) (N Snow) (V fell)))", [SNOW]),
        ("a.txt", "(Add (ID x) (CODE y) (Op *) (C 0))", ["(Add (ID x) (CODE y) (Op *) (C 0))"]),
        ("a.psd", "( (S (NP *speaker+hearer*) (N Snow-snow) (V fell-fall)) (ID D,1))", [SNOW]),
        (
            "a.psd",
            "( (S (N Ice-caps-ice-cap) (, ---) (N 7)))\n( (S (N A-a) (V b-b)))",
            ["(S (N Ice-caps) (, -) (N 7))", "(S (N A) (V b))"],
        ),
        (
            "a.psd",
            "( (S (N Ice-caps) (V re-froze) (P up)))",
            ["(S (N Ice-caps) (V re-froze) (P up))"],
        ),
        ("a.txt", "(S *T*-1 (N Snow) (V fell))", [SNOW]),
        ("a.prd", "( (S (NP *) (SBAR 0 (QP 0 cm *U*))))", ["(S (SBAR (QP (_ 0) (_ cm))))"]),
        ("a.txt", "(S (P\n;) (Q\n<) (R\n; ))", ["(S (P ;) (Q <) (R ;))"]),
        ("a.tbf", "(S (sn.e *0*)\n  (N Snow snow)\n  (V fell fall))", [SNOW]),
        ("a.txt", "(1 ( ( Snow) ( fell)))", ["(1 (_ (_ Snow) (_ fell)))"]),
        ("a.txt", f"; Snow (wet) fell.\n{SNOW}\n\n%% 2\n{SNOW}", [SNOW, SNOW]),
        ("a.fid", f"<DOC>\n<S ID=1>\n( {SNOW} )\n</S>\n</DOC>", [SNOW]),
        ("a.csv", "parse\n(S (N Snow) (NP (-NONE- *)) (V fell))", [SNOW]),
    ],
)
def test_only_words_become_words(tmp_path, name, content, expected):
    path = write(tmp_path, {name: content})
    for brackets in ("label", "category"):
        assert list(map(str, tn.read_trees(path, brackets=brackets))) == expected


def test_a_tree_amid_markup_is_no_comment(tmp_path):
    with pytest.raises(tn.InputError, match="line 2: '<S>' stands outside"):
        tn.read_trees(write(tmp_path, {"a.mrg": f"{SNOW}\n<S> {SNOW} </S>\n"}))


def test_of_several_folders_the_one_with_trees_is_named(tmp_path):
    path = write(tmp_path, {"raw/a": "Snow fell", "trees/a.mrg": SNOW})
    with pytest.raises(tn.InputError, match=r"such as \S+trees\.$"):
        tn.read_texts(path)


def test_two_words_in_every_leaf_are_pointed_out(tmp_path):
    path = write(tmp_path, {"a.txt": "(S (N Dogs dog) (V ran run))\n" * 2})
    with pytest.warns(UserWarning, match="If the second is a lemma.*.tbf"):
        assert len(tn.read_trees(path)[0].tokens()) == 4
    assert tn.read_trees(path.rename(tmp_path / "a.tbf"))[0].tokens() == ["Dogs", "ran"]


def test_trees_without_any_word_teach_nothing(tmp_path):
    with pytest.raises(tn.InputError, match="no tree has a word"):
        Source(write(tmp_path, {"a.txt": "(1 (Snow) (fell))\n"})).located()


@pytest.mark.parametrize("later", ["# A cat (Tom), slept.\n", "", "; Oh ()\n"])
def test_an_unclosed_tree_is_blamed_for_what_follows(tmp_path, later):
    content = f"# 1\n{SNOW}\n\n(S (N We)\n   (V left)\n\n{later}(S (N f(x))\n   (V grows))\n"
    with pytest.raises(tn.InputError, match="line 4: the tree that opens here is never closed"):
        tn.read_trees(write(tmp_path, {"a.ptb": content}))


@pytest.mark.parametrize(
    "names", [["a.psd", "b.psd"], ["a.syn", "b.syn"], ["a", "b"], ["00/a.mrg", "01/b.mrg"]]
)
def test_a_folder_of_trees_is_read_under_any_names(tmp_path, names):
    path = write(tmp_path, dict.fromkeys(names, SNOW))
    assert list(map(str, tn.read_trees(path))) == [SNOW, SNOW]


def test_the_tree_lstm_layout_gives_either_kind_of_tree(tmp_path):
    files = {"sents.txt": "not bad\n", "parents.txt": "3 3 0\n", "labels.txt": "0 -1 1\n"}
    files |= {"dparents.txt": "2 0\n", "dlabels.txt": "# 1\n", "rels.txt": "neg root\n"}
    path = write(tmp_path, {f"train/{name}": text for name, text in files.items()})
    for data in (path, path / "train", path / "train" / "parents.txt"):
        assert str(*tn.read_trees(data)) == "(1 (0 not) (-1 bad))"
    (tree,) = tn.read_trees(path, format="parents")
    assert (str(tree), tree.category) == ("(1 (_ not) bad)", "root")
    (path / "train" / "labels.txt").write_text("0 1\n")
    with pytest.raises(tn.InputError, match=r"line 1: .*labels\.txt has 2"):
        tn.read_trees(path)


@pytest.mark.parametrize(
    "names",
    [
        ["eng.train", "eng.testa", "eng.testb"],
        ["wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"],
    ],
)
def test_shared_tasks_have_their_own_names_for_splits(tmp_path, names):
    path = write(tmp_path, {name: f"-DOCSTART- -X- O\n\n{name} NN O\n" for name in names})
    assert [tn.read_tagged(path, split=each)[0].words for each in available_splits(path)] == [
        [name] for name in names
    ]


def test_a_file_with_an_odd_ending_is_named_as_unread(tmp_path):
    path = write(tmp_path, {"eng.train": "Go O\n", "eng.extra": "Go O\n"})
    with pytest.warns(UserWarning, match=r"and not eng\.extra"):
        tn.read_tagged(path)


@pytest.mark.parametrize(
    ("template", "header", "typed"),
    [
        ("{word} {tag}", "", ""),
        ("{word}\t{tag}", "word\ttag\n", ""),
        ("{tag}\t{word}", "", "--columns 2,1"),
        ("{at} {word} {tag}", "", "--columns 2,3"),
        ("{at} {word} {tag} x", "id token ner note\n", "--columns word=token,tag=ner"),
        ("{at}\t{word}\t{tag}\tO", "#\tThe Post\t[2005-02-26]\t\n", "--columns 2,3"),
        ("{word},{tag}", "", "--separator ,"),
        ("{at}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\t_", "# text = Ask\n", ""),
    ],
)
def test_the_advice_of_a_refusal_reads_the_tags(tmp_path, template, header, typed):
    blocks = [
        "\n".join(template.format(at=at, word=w, tag=t) for at, (w, t) in enumerate(rows, 1))
        for rows in (zip(*sentence, strict=True) for sentence in TAGGED)
    ]
    path = write(tmp_path, {"a.txt": header + "\n\n".join(blocks)})
    assert following_advice(lambda options: [*iter_tagged(path, options)]) == (TAGGED, typed)


def test_a_word_that_looks_like_a_header_can_be_kept(tmp_path):
    path = write(tmp_path, {"a.txt": "Text LABEL\nhere O\n"})
    assert tn.read_tagged(path)[0].words == ["here"]
    assert tn.read_tagged(path, no_header=True)[0].words == ["Text", "here"]


def test_any_column_of_conllu_can_be_the_tag(tmp_path):
    path = write(tmp_path, {"a.conllu": "1\tDogs\tdog\tNOUN\tNNS\t_\t_\t_\t_\t_\n"})
    for columns in ("2,5", "word=form,tag=xpos"):
        assert tn.read_tagged(path, columns=columns) == [(["Dogs"], ["NNS"])]
    with pytest.raises(tn.InputError, match=r"line 1: .*HEAD.*--task tag"):
        tn.read_trees(path)


def test_a_line_may_hold_a_whole_sentence_and_its_tags(tmp_path):
    content = "fly to Oslo\tO O B-city\n\nthanks\tO\n"
    found = tn.read_tagged(write(tmp_path, {"a.iob": content}))
    assert found == [(["fly", "to", "Oslo"], ["O", "O", "B-city"]), (["thanks"], ["O"])]
    with pytest.raises(tn.InputError, match="line 4: found 2 words and 1 tag"):
        tn.read_tagged(write(tmp_path, {"a.iob": content + "to Rome\tO\n"}))


def test_a_tagger_is_not_told_of_classes(tmp_path):
    folder = write(tmp_path, dict.fromkeys(["esp.train", "ned.train"], "Oslo B-LOC\n"))
    with pytest.raises(tn.InputError, match=r"Name the one to read\.$"):
        tn.read_tagged(folder)
