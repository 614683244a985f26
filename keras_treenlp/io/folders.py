"""Chooses the files to read among the entries of one folder."""

import re
import warnings
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from keras_treenlp.errors import InputError
from keras_treenlp.io.detect import holds_prose
from keras_treenlp.io.format_names import (
    BINARY_TABLES,
    ClassLayout,
    Format,
    extension_of,
    format_named_by,
)
from keras_treenlp.io.formats.parent_arrays import tree_lstm_companions
from keras_treenlp.io.lines import File
from keras_treenlp.io.options import ReadingOptions

# Excel keeps a ~$ file beside an open workbook.
_HIDDEN = re.compile(r"\.|~\$|(?i:__macosx)|LICENSES$")
_NOTES = re.compile(r"licen[sc]e|(.*[._-])?readme", re.IGNORECASE)
_NO_TEXT = (".zip", ".tar", ".tgz", ".keras", ".png", ".pdf", ".html", ".md", ".py", ".sh", ".toml")
_NOT_CLASSES = (".label", ".labels", ".tags", ".toks", ".text", ".bak", ".log")
_USUAL_CLASSES = {"neg", "negative", "bad", "spam"}
_TEXTS_AND_LABELS = re.compile(r"lab(els?)? (texts?|sents?|sentences)", re.IGNORECASE)
_TRAIN = re.compile(r"^train[._]", re.IGNORECASE)
_WITHOUT_LABELS = ("unsup", "unlabeled", "unlabelled")
_NAMES_SHOWN, _FILES_TO_JUDGE = 5, 3


class Found(NamedTuple):
    """Files to read.

    Attributes:
        layout: Set if the labels lie outside the files of texts. "side-by-side" is one file of
            texts and one of labels.
        labels: In the other layouts, that of each file.
    """

    files: Sequence[File]
    layout: Literal[ClassLayout, "side-by-side"] | None = None
    labels: Sequence[str] = ()


def entries_of(folder: File) -> list[File]:
    entries: list[File] = [entry for entry in folder.iterdir() if not _HIDDEN.match(entry.name)]
    data = (entry for entry in entries if not _NOTES.match(entry.name) or entry.is_dir())
    return sorted(data, key=lambda entry: entry.name)


def shows_format(file: File) -> bool:
    """Whether its name says that it holds trees or a table. A .txt file may hold anything."""
    return bool(format_named_by(file.name)) and extension_of(file.name) != ".txt"


def may_hold_text(entry: File) -> bool:
    return entry.is_file() and extension_of(entry.name) not in _NO_TEXT


def whole_folder(
    folder: File, entries: list[File], options: ReadingOptions, of_texts: bool
) -> Found:
    """Its files. Subfolders count only as classes, or as the numbered sections of a treebank."""
    folders = [entry for entry in entries if entry.is_dir()]
    files = list(filter(may_hold_text, entries))
    if of_texts and (found := _folder_per_class(folder, folders, files, options)):
        return found
    if not files and folders and all(each.name.isdecimal() for each in folders):
        entries, folders = [entry for each in folders for entry in entries_of(each)], []
    found = choose_files(folder, entries, options, of_texts)
    warn_of_unread(folder, "only files are read", folders)
    return found


def choose_files(
    folder: File, entries: list[File], options: ReadingOptions, of_texts: bool
) -> Found:
    """The entries that hold the data, all in one format. `of_texts` is as in `find_files`."""
    if arrays := [entry for entry in entries if tree_lstm_companions(entry)]:
        return Found([arrays[0 if options.format == "parents" else -1]])  # dparents.txt is first.
    files = list(filter(may_hold_text, entries))
    if options.format == "file-per-class" and len(files) < 2:
        raise InputError(f"{folder} needs a file for each class. Leave out --format.")
    if of_texts and len(files) > 1 and options.format in (None, "file-per-class"):
        parts = _differing_parts([file.name for file in files])
        is_side_by_side = not options.format and _TEXTS_AND_LABELS.fullmatch(" ".join(parts))
        if is_side_by_side and holds_prose(files[1], options.encoding):
            return Found(files[::-1], "side-by-side")
        if options.format or _differ_by_class(files, options):
            if not (options.format or _USUAL_CLASSES.intersection(parts)):  # Or .src and .tgt?
                warnings.warn(
                    f"In {folder}, the files' endings are read as classes: {', '.join(parts)}. "
                    "Pass --format file-per-class if they are, and else name one file.",
                    stacklevel=2,
                )
            return Found(files, "file-per-class", parts)
    return Found(_of_one_format(folder, entries, options.format))


def warn_of_unread(folder: File, rule: str, entries: Sequence[File], advice: str = "") -> None:
    if names := [entry.name + "/" * entry.is_dir() for entry in entries]:
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
        advice = advice or (
            "To read several files together, put them side by side in a folder called train, dev "
            "or test."
        )
        shown = ", ".join(names[:_NAMES_SHOWN])
        warnings.warn(f"In {folder}, {rule}, and not {shown}{more}. {advice}", stacklevel=2)


def _folder_per_class(
    folder: File, folders: list[File], files: list[File], options: ReadingOptions
) -> Found | None:
    """Without the option, it takes two folders of prose, and nothing but prose beside them."""
    is_asked = options.format == "folder-per-class"
    if not is_asked and (options.format or options.columns or len(folders) < 2):
        return None
    labelled = [each for each in folders if each.name.lower() not in _WITHOUT_LABELS]
    held = {each.name: entries_of(each) for each in labelled}
    members = {label: list(filter(may_hold_text, entries)) for label, entries in held.items()}
    members = {label: texts for label, texts in members.items() if texts}
    beside = [file for file in files if format_named_by(file.name)]
    samples = [
        *([file] for file in beside),
        *(texts[:_FILES_TO_JUDGE] for texts in members.values()),
    ]
    if not is_asked:
        are_data_sets = any(_TRAIN.search(file.name) for each in members.values() for file in each)
        # A lone file more likely has a text on each line.
        are_data_sets = are_data_sets or all(len(texts) == 1 for texts in members.values())
        if len(members) < 2 or are_data_sets or not all(_has_prose(s, options) for s in samples):
            return None
    if not members:
        raise InputError(f"{folder} holds no folders of texts. Leave out --format.")
    unread = [*(each for each in folders if each.name not in members), *beside]
    advice = "Texts without labels can go to --unlabelled."
    warn_of_unread(folder, "the folder of each class is read", unread, advice)
    for each in labelled:
        if texts := set(map(str, members.get(each.name, ()))):
            others = [entry for entry in held[each.name] if str(entry) not in texts]
            warn_of_unread(each, "plain files are read", others, "Give each text a .txt file.")
    labels = [label for label, texts in members.items() for _ in texts]
    return Found([text for texts in members.values() for text in texts], "folder-per-class", labels)


def _has_prose(files: list[File], options: ReadingOptions) -> bool:
    return any(holds_prose(file, options.encoding) for file in files)


def _differ_by_class(files: list[File], options: ReadingOptions) -> bool:
    """As `reviews.pos` and `reviews.neg` do: prose under one name, with endings of their own."""
    names = [file.name.removesuffix(".gz") for file in files]
    endings = list(map(extension_of, names))
    return (
        len({name.rpartition(".")[0] for name in names}) == 1
        and all(ending[1:].isalpha() and ending not in _NOT_CLASSES for ending in endings)
        and not any(map(format_named_by, names))
        and all(holds_prose(file, options.encoding) for file in files)
    )


def _differing_parts(names: list[str]) -> list[str]:
    """Each name less the words at its start and its end that all of them share."""
    parts = [re.split(r"([._ -])", name) for name in names]
    start, end = _shared_start(parts), _shared_start([each[::-1] for each in parts])
    own = ("".join(each[start : len(each) - end]).strip("._ -") for each in parts)
    return [part or name for part, name in zip(own, names, strict=True)]


def _shared_start(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))))


def _of_one_format(folder: File, entries: list[File], format: Format | None) -> list[File]:
    files = [entry for entry in entries if entry.is_file() and extension_of(entry.name) != ".zip"]
    known = [file for file in files if format_named_by(file.name)]
    if format:
        known = [file for file in known if format_named_by(file.name) == format] or files
    # Beside treebank files, a table holds their sources or counts, and a .txt file notes or text.
    specific = list(filter(shows_format, known))
    if not format:
        specific = [file for file in specific if format_named_by(file.name) != "table"]
    chosen = specific or known or (files if len(files) == 1 else list(filter(may_hold_text, files)))
    # A workbook beside other data is mostly where that came from, or the results.
    if plain := [file for file in chosen if extension_of(file.name) not in BINARY_TABLES]:
        others = [file for file in chosen if extension_of(file.name) in BINARY_TABLES]
        advice = "To read a workbook or a Parquet file, name it."
        warn_of_unread(folder, f"{plain[0].name} is read", others, advice)
        chosen = plain
    if not chosen:
        advice = "Name the file or folder to read."
        folders = [entry for entry in entries if entry.is_dir()]
        if of_data := [each for each in folders if any(map(shows_format, entries_of(each)))]:
            advice = f"Name the file or folder to read, such as {of_data[0]}."
        elif len(folders) > 1:
            advice += (
                " If each folder holds the texts of one class, pass --format folder-per-class."
            )
        raise InputError(f"{folder} holds no tree files. {advice}")
    kinds = {
        format_named_by(each.name) or extension_of(each.name): each.name for each in chosen[::-1]
    }
    if len(kinds) > 1 and not format:
        of_unknown = "file-per-class if each holds one class, or --format brackets or text for all"
        formats = " or ".join(sorted(kinds)) if known else of_unknown
        raise InputError(
            f"{folder} mixes kinds of file, such as {' and '.join(sorted(kinds.values())[:3])}. "
            f"Name the one to read, or pass --format {formats}."
        )
    return chosen
