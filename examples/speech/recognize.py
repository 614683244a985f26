"""Prints the word error of a GMM-HMM and of two hybrids, on speakers that they never heard."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from hmm import GmmHmm
from recordings import Recording, read_recordings
from sklearn.model_selection import GroupKFold, StratifiedKFold

from keras_treenlp import InputError

SYSTEMS = ("GMM-HMM", "Network", "With RBMs")
MOST_FOLDS, FOLDS_WITHOUT_SPEAKERS = 10, 5
Fold = tuple[str, list[Recording], list[Recording]]


def make_folds(recordings: Sequence[Recording]) -> list[Fold]:
    """Each has a name, recordings to learn from, and the others to test on."""
    labels, speakers = [r.label for r in recordings], [r.speaker for r in recordings]
    counts, voices = Counter(labels), len(set(speakers))
    if len(counts) < 2:
        raise InputError(
            f"All recordings have the label {labels[0]!r}. Add another word, or check --labels."
        )
    if voices > 1:
        splits = GroupKFold(min(voices, MOST_FOLDS)).split(labels, groups=speakers)
    elif (rarest := counts.most_common()[-1])[1] < FOLDS_WITHOUT_SPEAKERS:
        raise InputError(
            f"Each label needs {FOLDS_WITHOUT_SPEAKERS} recordings, but {rarest[0]!r} has "
            f"{rarest[1]}. Add some, or check --labels."
        )
    else:
        splits = StratifiedKFold(FOLDS_WITHOUT_SPEAKERS).split(labels, labels)
    folds = []
    for number, split in enumerate(splits, 1):
        train, test = ([recordings[index] for index in part] for part in split)
        name = test[0].speaker if 1 < voices <= MOST_FOLDS else f"part {number:2}"
        if missing := counts.keys() - {each.label for each in train}:
            raise InputError(
                f"Only {name} says {min(missing)!r}, so it cannot be learnt from the others. "
                "Add it from another speaker, remove it, or check --labels."
            )
        folds.append((name, train, test))
    return sorted(folds, key=lambda fold: fold[0])


def count_errors(fold: Fold, seed: int, epochs: int, rbm_epochs: int) -> Iterator[int]:
    """The wrong words of each of `SYSTEMS`."""
    from network import StateNetwork  # Only now, so that bad data shows before TensorFlow starts.

    _, train, test = fold
    gmm_hmm = GmmHmm(train, seed)
    plain = StateNetwork(train, gmm_hmm, seed, epochs)
    pretrained = StateNetwork(train, gmm_hmm, seed, epochs, rbm_epochs)
    for system in (gmm_hmm, plain, pretrained):
        heard = map(gmm_hmm.recognize, system.scores(test))
        yield sum(word != each.label for word, each in zip(heard, test, strict=True))


def print_row(name: str, errors: np.ndarray, words: int) -> None:
    print(f"{name:16}" + "".join(f"{count / words:11.1%}" for count in errors), flush=True)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder or a zip")
    parser.add_argument("--labels", choices=["name", "folder"], help="where a file's label stands")
    parser.add_argument("--epochs", type=positive, default=4, help="of training with labels")
    parser.add_argument("--rbm-epochs", type=positive, default=2, help="of each RBM")
    parser.add_argument("--seed", type=positive, default=1)
    arguments = parser.parse_args(argv)
    try:
        recordings = read_recordings(arguments.recordings, arguments.labels)
        folds = make_folds(recordings)
    except InputError as error:
        sys.exit(str(error))
    labels, speakers = {r.label for r in recordings}, {r.speaker for r in recordings}
    print(f"{len(recordings):,} recordings of {len(labels)} words: {', '.join(sorted(labels))}.")
    if len(speakers) == 1:
        print("The names do not tell speakers apart, so the test has the voices of the training.")
    print(f"\n{'Held out':16}" + "".join(f"{name:>11}" for name in SYSTEMS), flush=True)
    total = np.zeros(len(SYSTEMS))
    for fold in folds:
        errors = np.array(
            [*count_errors(fold, arguments.seed, arguments.epochs, arguments.rbm_epochs)]
        )
        print_row(fold[0], errors, len(fold[2]))
        total += errors
    print_row("All", total, len(recordings))


if __name__ == "__main__":
    main()
