"""Labelled texts, laid out as public corpora are."""

import json
import shutil

import pytest

import keras_treenlp as tn
from keras_treenlp.io.label_columns import LabelSetReader
from keras_treenlp.io.options import DEFAULTS, ReadingOptions
from keras_treenlp.io.reading import iter_examples
from keras_treenlp.tasks import Source, get_task
from keras_treenlp.trees.other_tasks import other_task_warning
from tests.corpora.layouts import following_advice, write
from tests.workbooks import write_workbook

pytestmark = pytest.mark.filterwarnings("error")
ROWS = [
    ("The stew was thick and hot.", "1"),
    ("We queued, then gave up.", "0"),
    ("A quiet, sunny yard.", "1"),
    ("The tap dripped all night.", "0"),
]


def lines(template, header=""):
    rows = (template.format(text=t, label=y, id=900 + at) for at, (t, y) in enumerate(ROWS))
    return header + "".join(f"{row}\n" for row in rows)


def pairs_of(texts):
    return [(each.text, each.label) for each in texts]


def labelled(path):
    return lambda options: pairs_of(iter_examples(path, options, labels="required"))


def label_sets(path, known=()):
    return LabelSetReader(known).read(lambda options: iter_examples(path, options), DEFAULTS, "")


@pytest.mark.parametrize(
    ("name", "content", "typed"),
    [
        ("a.tsv", lines("{text}\t{label}"), "--no-header --columns text=1,label=2"),
        ("Messages", lines("{label}\t{text}"), "--no-header --columns text=2,label=1"),
        ("a.tsv", lines("x7\t{label}\t\t{text}"), "--no-header --columns text=4,label=2"),
        ("a.txt", lines("{id}\t{label}\t{text}"), "--no-header --columns text=3,label=2"),
        ("a.csv", lines('"{label}","News","{text}"'), "--no-header --columns text=3,label=1"),
        ("a.csv", lines("{text};{label}"), "--no-header --columns text=1,label=2"),
        (
            "a.txt",
            lines("{label} ||| {text}"),
            "--format table --no-header --columns text=4,label=1",
        ),
        ("a.txt", lines("{text}@{label}"), "--separator @ --no-header --columns text=1,label=2"),
        (
            "a.csv",
            lines("{text}::{label}", "text::label\n"),
            "--separator :: --columns text=text,label=label",
        ),
        ("a.txt", lines("{label} {text}"), "--format label-first"),
        ("a.csv", lines('{label},"{text}",,', "v1,v2,,\n"), "--columns text=v2,label=v1"),
        (
            "a.tsv",
            lines("{text}\t{label}", "sentence\tlabel\n"),
            "--columns text=sentence,label=label",
        ),
        (
            "a.txt",
            lines("{id}\t{text}\t{label}", "No\tMy Review\tLiked\n"),
            "--columns 'text=My Review,label=Liked'",
        ),
        (
            "a.jsonl",
            lines('{{"n": {id}, "body": "{text}", "y": {label}}}'),
            "--columns text=body,label=y",
        ),
        (
            "a.jsonl",
            lines('{{"body": "{text}", "y": {label}, "links": [{{"to": {id}}}]}}'),
            "--columns text=body,label=y",
        ),
        ("a.txt", lines("{id};{text};{label}", ";text;label\n"), ""),
        ("a.csv", lines("{text}|{label}", "text|label\n"), ""),
        ("a.train", lines("__label__{label} {text}"), ""),
        ("a.csv", lines("__label__{label} , {text}"), ""),
        ("a.txt", lines("{text}\t__label__{label}"), ""),
    ],
)
def test_the_advice_of_a_refusal_reads_the_file(tmp_path, name, content, typed):
    assert following_advice(labelled(write(tmp_path, {name: content}))) == (ROWS, typed)


@pytest.mark.parametrize("template", ["{text}\t{label}", "{label}\t{text}", '{label},"{text}"'])
def test_a_text_and_a_label_need_no_columns(tmp_path, template):
    path = write(tmp_path, {"a.txt": lines(template)})
    assert pairs_of(tn.read_texts(path, no_header=True)) == ROWS


@pytest.mark.parametrize("columns", ["text=3,label=1", "3,1", {"text": 3, "label": 1}, [3, 1]])
def test_python_takes_positions_in_every_form(tmp_path, columns):
    path = write(tmp_path, {"a.csv": lines('{label},News,"{text}"')})
    assert pairs_of(tn.read_texts(path, no_header=True, columns=columns)) == ROWS
    with pytest.raises(tn.InputError, match="Pass --columns text=3,label=1 "):
        tn.read_texts(path, no_header=True)


@pytest.mark.parametrize("first", "312")
def test_a_number_among_the_data_is_no_heading(tmp_path, first):
    path = write(tmp_path, {"a.csv": f"{first},Mill,It hires.\n3,Cup,We lost.\n1,Vote,Put off."})
    with pytest.raises(tn.InputError, match=r"line 1: .*Pass --no-header --columns text=3"):
        tn.read_texts(path, columns="text=3")
    assert len(tn.read_texts(path, columns="text=3", no_header=True)) == 3


@pytest.mark.parametrize("title", ["", "Stays, by guest\n"])
def test_a_number_above_texts_is_a_heading(tmp_path, title):
    path = write(tmp_path, {"a.csv": lines('"{text}",{label}', f"{title}0,1\n")})
    assert pairs_of(tn.read_texts(path, columns="text=0,label=1")) == ROWS


def test_bare_quotes_between_tabs_swallow_no_row(tmp_path):
    rows = [('"Wait, he said', "0"), ('A 5" nail', "1"), ('No" she said, "no', "0"), ("1", "2")]
    path = write(tmp_path, {"a.tsv": "".join(f"{text}\t{label}\n" for text, label in rows)})
    assert pairs_of(tn.read_texts(path, no_header=True, columns="1,2")) == rows


def test_a_workbook_may_lack_its_header(tmp_path):
    write_workbook(path := tmp_path / "a.xlsx", *([int(label), text] for text, label in ROWS))
    assert following_advice(labelled(path)) == (ROWS, "--no-header --columns text=2,label=1")


@pytest.mark.parametrize("header", ["", "no\tmark\tremark\n"])
def test_the_advice_finds_scores_too(tmp_path, header):
    rows = "7\t-1.5\tToo cold.\n8\t2\tJust right.\n9\t0.25\tWarm.\n"
    path = write(tmp_path, {"a.tsv": header + rows})
    trees, _ = following_advice(
        lambda options: get_task("score").read(Source(path, options)), parser="balanced"
    )
    assert [tree.label for tree in trees] == ["-1.5", "2", "0.25"]


def test_cells_under_no_heading_are_pointed_out_where_rows_are_padded(tmp_path):
    path = write(tmp_path, {"a.csv": "label,text,,\n1,Fine,,\n0,Call me, now,\n"})
    with pytest.warns(UserWarning, match=r"line 3: .*'now ', is not read"):
        assert pairs_of(tn.read_texts(path)) == [("Fine", "1"), ("Call me", "0")]


def test_a_tab_in_one_cell_does_not_separate(tmp_path):
    path = write(tmp_path, {"a.csv": '1,"Tea\tand cake"\n0,"No soap at all"\n'})
    assert tn.read_texts(path, no_header=True)[0] == tn.Text("Tea\tand cake", "1")


@pytest.mark.parametrize(
    ("texts", "labels"),
    [("train_text.txt", "train_labels.txt"), ("a.sent", "a.lab")],
)
def test_labels_may_lie_in_a_file_beside_the_texts(tmp_path, texts, labels):
    files = {texts: lines("{text}"), labels: lines("{label}")}
    assert pairs_of(tn.read_texts(write(tmp_path, files))) == ROWS
    with pytest.raises(tn.InputError, match=r"line 2: .*must match line by line"):
        tn.read_texts(write(tmp_path, files | {labels: "1\n"}))


def test_first_words_that_differ_are_no_labels(tmp_path):
    path = write(tmp_path, {"a.pos": "".join(f"{word} is fine.\n" for word in "ABCDEF")})
    with pytest.raises(tn.InputError, match=r"no header\. If another file .* name the folder"):
        labelled(path)(DEFAULTS)


def test_spaces_before_a_quoted_line_break_stay(tmp_path):
    path = write(tmp_path, {"a.csv": 'label,text\n1,"one  \n""two""  \nthree"  \n'})
    assert pairs_of(tn.read_texts(path)) == [('one  \n"two"  \nthree', "1")]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("wrap", [list, lambda rows: {"version": 2, "data": rows}])
@pytest.mark.parametrize("name", ["a.json", "a.txt"])
def test_json_may_be_one_array(tmp_path, indent, wrap, name):
    content = json.dumps(wrap([{"text": t, "label": int(y)} for t, y in ROWS]), indent=indent)
    assert pairs_of(tn.read_texts(write(tmp_path, {name: content}))) == ROWS


def test_an_array_may_pass_the_limit_for_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr("keras_treenlp.io.lines.MAX_LINE_LENGTH", 50)
    path = write(tmp_path, {"a.json": json.dumps([{"text": t, "label": y} for t, y in ROWS])})
    assert pairs_of(tn.read_texts(path)) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"text": "a"}\n{"text": "b"}]', "line 3: "),
        ('[{"text": "a"}, 7]', "row 2: "),
        ("[]", "no rows"),
    ],
)
def test_a_bad_array_is_located(tmp_path, content, message):
    with pytest.raises(tn.InputError, match=message):
        tn.read_texts(write(tmp_path, {"a.json": content}))


def test_fasttext_labels_never_reach_the_text(tmp_path):
    path = write(tmp_path, {"a.txt": "__label__tea __label__cake Both, please.\nNothing more."})
    assert pairs_of(tn.read_texts(path)) == [("Both, please.", "cake;tea"), ("Nothing more.", None)]
    assert next(Source(path).to_label()).text == "Both, please."


@pytest.mark.parametrize("mark", ["NA", "NULL", "nan", "\\N"])
def test_a_mark_for_a_gap_is_pointed_out(tmp_path, mark):
    path = write(tmp_path, {"a.csv": f'"","text","label"\n"1","Fine","pos"\n"2","Meh",{mark}\n'})
    with pytest.warns(UserWarning, match="--ignore-label"):
        assert tn.read_texts(path)[1].label == mark
    assert tn.read_texts(path, ignore_label=mark)[1].label is None


def test_scores_are_not_taken_for_classes_in_silence(tmp_path):
    path = write(tmp_path, {"a.csv": "text,label\n" + "".join(f"Tea,0.{n}1\n" for n in range(9))})
    with pytest.warns(UserWarning, match="--task score"):
        get_task("classify").read(Source(path).at(parser="balanced"))


@pytest.mark.parametrize(
    "first", ["(Spoilers) it ends well.", "(Applause)", "[music] la", "{oh} no"]
)
@pytest.mark.parametrize("may_be_text", [True, False])
def test_prose_may_open_with_a_bracket(tmp_path, first, may_be_text):
    path = write(tmp_path, {"a.txt": f"{first}\nThe middle drags.\n"})
    found, _ = following_advice(lambda options: [*iter_examples(path, options, lines=may_be_text)])
    assert [each.text for each in found] == [first, "The middle drags."]


@pytest.mark.parametrize("first", ["<3 you", ";) nice", "<b>Hi</b> all"])
def test_a_smiley_is_no_comment(tmp_path, first):
    path = write(tmp_path, {"a.txt": f"{first}\n(so true)\n"})
    assert [each.text for each in tn.read_texts(path)] == [first, "(so true)"]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_for_each_class_holds_a_text_in_each_file(tmp_path, zipped):
    files = {"README": "Reviews", "words.vocab": "the\n", "train/counts.feat": "1 0:9\n"}
    files |= {"train/urls_pos.txt": "http://example.org/1\n", "train/unsup/0_0.txt": "Unrated."}
    for split in ("train", "test"):
        files |= {
            f"{split}/pos/0_9.txt": "(Wow)\tGood.\n\nSee it.\n",
            f"{split}/neg/0_1.txt": "Bad.",
            f"{split}/neg/1_2.txt": "Dull.",
        }
    path = write(tmp_path / "reviews", files)
    path = shutil.make_archive(path, "zip", tmp_path, "reviews") if zipped else path
    expected = [("Bad.", "neg"), ("Dull.", "neg"), ("(Wow)\tGood.\n\nSee it.", "pos")]
    with pytest.warns(UserWarning, match="and not unsup/, urls_pos.txt. .*--unlabelled"):
        assert pairs_of(tn.read_texts(path)) == expected
    texts = tn.read_texts(path, split="test")
    assert (pairs_of(texts), texts[0].place.id) == (expected, "neg/0_1.txt")


def test_a_class_may_have_any_name(tmp_path):
    classes = ["licences", "tax", "training"]
    path = write(tmp_path, {f"{name}/1.txt": "Ask Kim." for name in classes})
    source = Source(path, ReadingOptions("folder-per-class"))
    assert [each.label for each in source.examples()] == classes


def test_what_a_class_holds_besides_texts_is_named(tmp_path):
    names = ["neg/1.txt", "neg/2.txt", "pos/1.txt", "pos/2.md", "pos/more/3.txt"]
    with pytest.warns(UserWarning, match=r"pos, plain files are read, and not 2\.md, more/"):
        assert len(tn.read_texts(write(tmp_path, dict.fromkeys(names, "Fine.")))) == 3


def test_odd_endings_are_no_classes_in_silence(tmp_path):
    path = write(tmp_path, {"train.src": "Good day.\n", "train.tgt": "Guten Tag.\n"})
    with pytest.warns(UserWarning, match="read as classes: src, tgt"):
        tn.read_texts(path)
    assert len(tn.read_texts(path, format="file-per-class")) == 2


def test_two_tables_for_one_split_are_no_classes(tmp_path):
    path = write(tmp_path, dict.fromkeys(["near_dev.tsv", "far_dev.tsv"], lines("{text}\t{label}")))
    with pytest.raises(tn.InputError, match=r"Name the one to read\.$"):
        tn.read_texts(path, split="dev")


@pytest.mark.parametrize("names", [["train.txt", "test.txt"], ["lines.txt"]])
def test_folders_of_whole_data_sets_are_no_classes(tmp_path, names):
    files = {f"{folder}/{name}": "Sure.\nGlad." for folder in ("irony", "mood") for name in names}
    path = write(tmp_path, files)
    with pytest.raises(tn.InputError, match="Name the file or folder"):
        tn.read_texts(path)


def test_a_long_heading_above_numbers_is_a_heading(tmp_path):
    path = write(tmp_path, {"a.tsv": lines("{text}\t{label}", "Tell us about your stay.\tLiked\n")})
    assert following_advice(labelled(path))[0] == ROWS


def test_folders_beside_a_table_or_trees_are_no_classes(tmp_path):
    others = {"logs/a.txt": "Started.", "notes/b.txt": "Ask Kim."}
    for name, content in {"a.csv": "text\nFine", "a.txt": "(1 Fine)"}.items():
        with pytest.warns(UserWarning, match="and not logs/, notes/"):
            (text,) = tn.read_texts(write(tmp_path / name[2:], {name: content, **others}))
        assert text.text == "Fine"


@pytest.mark.parametrize(
    ("names", "typed"),
    [
        (["data/inn-stays.neg", "data/inn-stays.pos"], ""),
        (["train.neg", "train.pos"], ""),
        (["neg.txt", "pos.txt"], "--format file-per-class"),
        (["train_neg.txt", "train_pos.txt"], "--format file-per-class"),
        (["neg.tok.500", "pos.tok.500"], "--format file-per-class"),
    ],
)
def test_a_file_for_each_class_holds_a_text_on_each_line(tmp_path, names, typed):
    files = dict(zip(names, ["Too cold.\nNo soap.\n", "(Yes) lovely.\n"], strict=True))
    path = write(tmp_path, files | {"data.README.1.0.txt": "About the data"})
    expected = [("Too cold.", "neg"), ("No soap.", "neg"), ("(Yes) lovely.", "pos")]
    assert following_advice(labelled(path)) == (expected, typed)


def test_predictions_go_beside_every_row_of_a_table_without_header(tmp_path, treenlp):
    path, out = write(tmp_path, {"a.tsv": lines("{label}\t{text}")}), tmp_path / "out.csv"
    assert (
        treenlp(
            "predict", "english_sentiment", path, "--no-header", "--columns", "text=2", "--out", out
        )[0]
        == 0
    )
    assert pairs_of(tn.read_texts(out, columns="text=2,label=1")) == ROWS


@pytest.mark.parametrize(("low", "high"), [("0", "1"), ("1", "2"), ("-1", "1"), ("neg", "pos")])
def test_two_labels_are_scored_as_the_presets_two_sides(tmp_path, treenlp, low, high):
    rows = f"A superb, lovely inn.,{high}\nAn awful, dirty room.,{low}\n".replace(", ", " ")
    evaluate = "evaluate", "english_sentiment", write(tmp_path, {"a.csv": f"text,label\n{rows}"})
    status, _, message = treenlp(*evaluate)
    assert status == 2 and "pass --binary" in message
    report = json.loads(treenlp(*evaluate, "--binary", "--json")[1])
    assert (report["classes"], report["root_accuracy"]) == ([low, high], 1)
    if low in "01":
        assert len(json.loads(treenlp(*evaluate, "--no-binary", "--json")[1])["classes"]) == 5


def test_python_scores_two_sides_too():
    binary = tn.TreeClassifier.from_trees(tn.toy_treebank(20), "rnn", units=2, binary=True)
    trees = [tn.Tree(label, token="good") for label in "01"]
    assert tn.evaluate(binary, trees, binary=True).root_accuracy == 0.5
    preset, texts = tn.load_model("english_sentiment"), ["A superb inn.", "An awful room."]
    with pytest.raises(tn.InputError, match="binary=True"):
        tn.evaluate(preset, texts, [1, 0])
    assert tn.evaluate(preset, texts, [1, 0], binary=True).root_accuracy == 1


def test_commas_part_labels_that_also_stand_alone(tmp_path):
    path = write(tmp_path, {"a.tsv": "text\tlabel\nWow\t4,27\nOh\t27\nUgh\t1, 3,25\n"})
    assert [row.label for row in label_sets(path)] == ["27;4", "27", "1;25;3"]
    assert "--task multilabel" in other_task_warning(row.label for row in tn.read_texts(path))
    dev = write(tmp_path, {"b.tsv": "text\tlabel\nWow\t4,27\n"})
    assert [row.label for row in label_sets(dev, known=["4", "27"])] == ["27;4"]


@pytest.mark.parametrize(
    "labels", [["Paris, France", "Lyon, France"], ["Food, drink", "Food;Beds"]]
)
def test_other_commas_belong_to_a_name(tmp_path, labels):
    path = write(tmp_path, {"a.tsv": "text\tlabel\n" + "".join(f"Oh\t{y}\n" for y in labels)})
    assert label_sets(path)[0].label == labels[0]


def test_scores_with_a_decimal_comma_are_no_sets():
    assert "--task score" in other_task_warning(["1", "1,5", "2", "2,5", "3", "3,5"])


def test_the_advice_takes_no_count_for_the_label(tmp_path):
    template, labels = (
        "{}.json\t{}\tThe tax on bread and wine {} rose.\t{}\n",
        ("true", "half-true"),
    )
    rows = (template.format(at, labels[at % 2], at, at % 3 * 70) for at in range(12))
    path = write(tmp_path, {"a.tsv": "".join(rows)})
    assert following_advice(labelled(path))[1] == "--no-header --columns text=3,label=2"


@pytest.mark.parametrize("indent", [None, 2])
def test_json_with_whole_splits_is_named_as_such(tmp_path, indent):
    path = write(tmp_path, {"a.json": json.dumps({"train": ROWS, "val": ROWS}, indent=indent)})
    with pytest.raises(tn.InputError, match=r"whole columns or splits .*train, val"):
        tn.read_texts(path)


def test_the_advice_takes_no_row_number_for_the_label(tmp_path):
    content = "index\tsentence\n" + "".join(f"{at}\tRoom {at} was cold.\n" for at in range(100))
    with pytest.raises(tn.InputError, match="Name the columns to read"):
        labelled(write(tmp_path, {"test.tsv": content}))(DEFAULTS)
