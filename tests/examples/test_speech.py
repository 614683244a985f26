"""`examples/speech`, on words that are tunes of two notes."""

import importlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

EXAMPLE = Path(__file__).parents[2] / "examples" / "speech"
# The first two differ only in their order, which no model of single frames can tell.
WORDS = {"up": (400, 1500), "down": (1500, 400), "high": (1500, 2800)}
SPEAKERS = {"ann": (0.97, 8000, 1), "bob": (1.03, 22050, 2)}  # pitch, sample rate, channels


@pytest.fixture(autouse=True)
def example_on_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)


def record(folder, pattern, takes=2):
    generator = np.random.default_rng(0)
    for word, notes in WORDS.items():
        for speaker, (pitch, rate, channels) in SPEAKERS.items():
            for take in range(takes):
                hertz = np.repeat(
                    [0, *notes, 0], (generator.uniform(0.1, 0.2, 4) * rate).astype(int)
                )
                sound = 0.5 * np.sin(2 * np.pi * pitch * hertz * np.arange(len(hertz)) / rate)
                noise = generator.normal(0, 0.01, (len(sound), channels))
                file = folder / pattern.format(word=word, speaker=speaker, take=take)
                file.parent.mkdir(parents=True, exist_ok=True)
                soundfile.write(file, sound[:, None] + noise, rate)
    return folder


def read(path, labels=None):
    return importlib.import_module("recordings").read_recordings(path, labels)


def test_all_three_systems_recognize_a_new_speaker(tmp_path, capsys):
    folder = record(tmp_path / "words", "{word}_{speaker}_{take}.wav", takes=10)
    archive = shutil.make_archive(folder, "zip", folder)
    importlib.import_module("recognize").main([archive, "--epochs", "10"])
    first, _, _, *rows = capsys.readouterr().out.splitlines()
    assert first == "60 recordings of 3 words: down, high, up."
    assert [row.split()[0] for row in rows] == ["ann", "bob", "All"]
    errors = [float(cell.rstrip("%")) for cell in rows[-1].split()[1:]]
    assert len(errors) == 3 and max(errors) <= 10  # Chance is 67.


@pytest.mark.parametrize(
    ("pattern", "labels", "speakers"),
    [
        ("{word}/{speaker}_{take}.flac", None, {"ann", "bob"}),
        ("{word}/{word}_{speaker}_{take}.WAV", None, {"ann", "bob"}),
        ("{speaker}/{word}_{speaker}_{take}.wav", "name", {"ann", "bob"}),
        ("{word}/{speaker}{take}.wav", None, {""}),
    ],
)
def test_labels_and_speakers_come_from_names_or_folders(tmp_path, pattern, labels, speakers):
    recordings = read(record(tmp_path, pattern, takes=3), labels)
    assert {each.label for each in recordings} == set(WORDS)
    assert {each.speaker for each in recordings} == speakers
    assert all(40 <= len(each.frames) <= 80 for each in recordings)  # At either rate.
    folds = importlib.import_module("recognize").make_folds(recordings)
    assert sorted(id(r) for _, _, test in folds for r in test) == sorted(map(id, recordings))
    if len(speakers) > 1:
        assert all(r.speaker != name for name, train, _ in folds for r in train)


def test_a_path_goes_through_every_state_of_its_word():
    word = importlib.import_module("hmm").WordHMM([1, 2, 3])
    prefers_the_first = np.tile([-5.0, 0, -2, -3, -5], (5, 1))
    total, path = word.best_path(prefers_the_first)
    assert word.states[path].tolist() == [1, 1, 1, 2, 3]
    assert total == pytest.approx(-2 - 3 + 5 * np.log(0.5))


@pytest.mark.parametrize(
    ("name", "sound", "message"),
    [
        ("up_ann_9.wav", b"no sound", "Cannot read .*up_ann_9.wav"),
        ("up_ann_9.wav", np.zeros(4000), "up_ann_9.wav is silent"),
        ("up_ann_9.wav", np.ones(80), "up_ann_9.wav lasts 0.01 s"),
        ("up_ann_9.wav", np.ones(88_000), "up_ann_9.wav lasts 11.00 s"),
        ("hello.wav", np.ones(4000), "hello.wav has no label"),
        ("left_ann_0.wav", np.ones(4000), "Only ann says 'left'"),
        ("left_0.wav", np.ones(4000), "needs 5 recordings, but 'left' has 1"),
    ],
)
def test_a_bad_recording_is_named(tmp_path, name, sound, message):
    file = record(tmp_path, "{word}_{speaker}_{take}.wav", takes=1) / name
    if isinstance(sound, bytes):
        file.write_bytes(sound)
    else:
        soundfile.write(file, sound, 8000)
    with pytest.raises(SystemExit, match=message):
        importlib.import_module("recognize").main([str(tmp_path)])


def test_a_path_without_recordings_is_refused(tmp_path):
    for path, message in [(tmp_path, "holds no recordings"), (tmp_path / "gone", "is no folder")]:
        with pytest.raises(SystemExit, match=message):
            importlib.import_module("recognize").main([str(path)])
