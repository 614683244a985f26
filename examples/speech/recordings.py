"""Reads a folder or a zip of recordings of single words, with their labels and speakers."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePath
from typing import Literal

import kaldi_native_fbank
import numpy as np
import soundfile
from scipy.fft import dct
from scipy.signal import resample_poly, savgol_filter

from keras_treenlp import InputError

RATE = 8000
CEPSTRA = 7  # The higher ones of the usual 13 tell more about the voice than about the word.
FLOOR = 12  # In natural logarithms below the peak, or 52 dB. It makes all quiet rooms sound alike.
SHORTEST, LONGEST = 0.1, 10.0  # seconds
SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")
LabelSource = Literal["name", "folder"]


@dataclass(eq=False)
class Recording:
    label: str
    speaker: str  # Empty if the name gives none.
    frames: np.ndarray  # (time, 3 * CEPSTRA), one every 10 ms


def read_recordings(path: Path, labels: LabelSource | None = None) -> list[Recording]:
    """Reads `LABEL_SPEAKER_TAKE.wav` or `LABEL/SPEAKER_TAKE.wav`, where the speaker is optional.

    Without `labels`, the folders give the labels if the recordings lie in more than one.
    """
    frames = {name: features(read_sound(data, name)) for name, data in _sound_files(path)}
    if not frames:
        raise InputError(f"{path} holds no recordings. Their names end in {', '.join(SUFFIXES)}.")
    labels = labels or ("folder" if len({name.parent for name in frames}) > 1 else "name")
    recordings = [Recording(*_label_and_speaker(name, labels), frames[name]) for name in frames]
    if not all(each.speaker for each in recordings):
        for each in recordings:
            each.speaker = ""
    _normalize_speakers(recordings)
    return recordings


def read_sound(data: bytes, name: PurePath) -> np.ndarray:
    """The mean of the channels, at `RATE` samples a second."""
    try:
        with soundfile.SoundFile(BytesIO(data)) as sound:
            rate, seconds = sound.samplerate, sound.frames / sound.samplerate
            if not SHORTEST <= seconds <= LONGEST:
                raise InputError(
                    f"{name} lasts {seconds:.2f} s. A recording must hold one word, and last "
                    f"from {SHORTEST:g} to {LONGEST:g} s. Cut it or remove it."
                )
            samples = sound.read(always_2d=True).mean(axis=1)
    except soundfile.LibsndfileError as error:
        raise InputError(f"Cannot read {name}: {error.error_string} Convert it to WAV.") from error
    if not samples.any() or not np.isfinite(samples).all():
        raise InputError(f"{name} is silent or damaged. Remove it.")
    common = math.gcd(RATE, rate)
    return resample_poly(samples, RATE // common, rate // common)


def features(samples: np.ndarray) -> np.ndarray:
    """Mel-frequency cepstral coefficients, then their slopes and their curvatures over time."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.samp_freq = RATE
    options.frame_opts.snip_edges = False
    options.frame_opts.dither = 0  # Its noise cannot be seeded.
    options.mel_opts.num_bins = 23
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(RATE, (samples / np.abs(samples).max() * 2**15).tolist())
    bank.input_finished()
    log_energies = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)], float)
    floored = np.logaddexp(log_energies, log_energies.max() - FLOOR)
    cepstra = dct(floored)[:, :CEPSTRA]
    slopes = savgol_filter(cepstra, 5, 1, deriv=1, axis=0, mode="nearest")
    curvatures = savgol_filter(slopes, 5, 1, deriv=1, axis=0, mode="nearest")
    return np.hstack([cepstra, slopes, curvatures])


def _sound_files(path: Path) -> Iterator[tuple[PurePath, bytes]]:
    if path.is_dir():
        for file in sorted(filter(_is_sound, path.rglob("*"))):
            yield file, file.read_bytes()
        return
    try:
        with zipfile.ZipFile(path) as archive:
            for name in sorted(archive.namelist()):
                if _is_sound(path / name):
                    yield path / name, archive.read(name)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is no folder, nor a zip that can be read: {error}") from error


def _is_sound(name: PurePath) -> bool:
    return name.suffix.lower() in SUFFIXES and not name.name.startswith(".")


def _label_and_speaker(name: PurePath, labels: LabelSource) -> tuple[str, str]:
    if labels == "folder":
        label = name.parent.name
        rest = name.stem.removeprefix(f"{label}_")
    else:
        label, _, rest = name.stem.partition("_")
        if not (label and rest):
            raise InputError(
                f"{name} has no label. Name it LABEL_SPEAKER_TAKE{name.suffix}, or put the "
                "recordings in a folder per label."
            )
    speaker, _, take = rest.partition("_")
    return label, speaker if take else ""


def _normalize_speakers(recordings: list[Recording]) -> None:
    """Gives each speaker's features mean 0 and variance 1, which evens out voice and microphone."""
    by_speaker: dict[str, list[Recording]] = {}
    for each in recordings:
        by_speaker.setdefault(each.speaker, []).append(each)
    for own in by_speaker.values():
        frames = np.concatenate([each.frames for each in own])
        mean, spread = frames.mean(axis=0), frames.std(axis=0)
        for each in own:
            each.frames = (each.frames - mean) / spread
