"""A hidden Markov model per word, and the Gaussian mixtures that first score its states."""

import warnings
from collections.abc import Sequence

import numpy as np
from hmmlearn.base import BaseHMM
from recordings import Recording
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

STATES = 8  # of each word
GAUSSIANS = (1, 1, 1, 1, 8, 8)  # of each state, in each round of training
ADDED_VARIANCE = 0.1  # A new voice lies outside the spread of the known ones.
FRAMES_PER_GAUSSIAN = 20  # at least
SILENCE = 0
"""The one state that all words share."""
IMPOSSIBLE = -1e10  # hmmlearn refuses an infinity.


class WordHMM(BaseHMM):
    """A word's states from left to right, with optional silence before and after them.

    It reads scores, not frames, so that mixtures and networks are decoded in the very same way.
    """

    def __init__(self, own_states: Sequence[int]) -> None:
        self.own_states = own_states
        self.states = np.array([SILENCE, *own_states, SILENCE])
        size = len(self.states)
        super().__init__(size)
        self.startprob_ = np.array([0.5, 0.5] + [0.0] * (size - 2))
        self.learn_transitions([])

    def _compute_log_likelihood(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def best_path(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Viterbi on `scores`, which has a column for each of `states`. A path holds columns."""
        own = scores.astype(float)
        own[-1, :-2] = IMPOSSIBLE  # The word must be said to its end.
        return self.decode(own)

    def learn_transitions(self, paths: Sequence[np.ndarray]) -> None:
        counts = np.eye(self.n_components) + np.eye(self.n_components, k=1)
        for path in paths:
            np.add.at(counts, (path[:-1], path[1:]), 1)
        self.transmat_ = counts / counts.sum(axis=1, keepdims=True)


class GmmHmm:
    """Learns by Viterbi training: fit each state's mixture to its frames, align again, repeat.

    Attributes:
        alignment: The state of each frame of the training recordings, laid end to end.
    """

    def __init__(self, recordings: Sequence[Recording], seed: int) -> None:
        by_label: dict[str, list[Recording]] = {}
        for each in recordings:
            by_label.setdefault(each.label, []).append(each)
        own_states = 1 + np.arange(len(by_label) * STATES).reshape(-1, STATES)
        self.words = dict(zip(by_label, map(WordHMM, own_states), strict=True))
        self.num_states = 1 + own_states.size
        frames = np.concatenate([each.frames for each in recordings])
        paths = {each: _first_path(each.frames) for each in recordings}
        for size in GAUSSIANS:
            states = self._states(paths)
            self.mixtures = [
                _fit_mixture(frames[states == state], frames, size, seed)
                for state in range(self.num_states)
            ]
            for label, own in by_label.items():
                paths.update(zip(own, self._align(label, own), strict=True))
        self.alignment = self._states(paths)

    def scores(self, recordings: Sequence[Recording]) -> list[np.ndarray]:
        """`log p(frame | state)`, as (time, state) for each recording."""
        return _mixture_scores(self.mixtures, recordings)

    def recognize(self, scores: np.ndarray) -> str:
        """The word with the best path through one recording's scores."""
        totals = {
            label: word.best_path(scores[:, word.states])[0] for label, word in self.words.items()
        }
        return max(totals, key=totals.__getitem__)

    def _states(self, paths: dict[Recording, np.ndarray]) -> np.ndarray:
        return np.concatenate([self.words[each.label].states[path] for each, path in paths.items()])

    def _align(self, label: str, recordings: Sequence[Recording]) -> list[np.ndarray]:
        word = self.words[label]
        mixtures = [self.mixtures[state] for state in word.states]
        paths = [word.best_path(scores)[1] for scores in _mixture_scores(mixtures, recordings)]
        word.learn_transitions(paths)
        return paths


def per_recording(rows: np.ndarray, recordings: Sequence[Recording]) -> list[np.ndarray]:
    return np.split(rows, np.cumsum([len(each.frames) for each in recordings])[:-1])


def _mixture_scores(
    mixtures: Sequence[GaussianMixture], recordings: Sequence[Recording]
) -> list[np.ndarray]:
    frames = np.concatenate([each.frames for each in recordings])
    scores = np.stack([mixture.score_samples(frames) for mixture in mixtures], axis=1)
    return per_recording(scores, recordings)


def _first_path(frames: np.ndarray) -> np.ndarray:
    """Takes the quiet ends for silence, and deals the rest out evenly."""
    energy = frames[:, 0]
    loud = np.flatnonzero(energy >= energy.min() + 0.25 * np.ptp(energy))
    start, stop = (loud[0], loud[-1] + 1) if np.ptp(loud) >= STATES else (0, len(frames))
    word = 1 + np.arange(stop - start) * STATES // (stop - start)
    return np.concatenate([np.zeros(start, int), word, np.full(len(frames) - stop, STATES + 1)])


def _fit_mixture(own: np.ndarray, frames: np.ndarray, size: int, seed: int) -> GaussianMixture:
    own = own if len(own) > 1 else frames  # There may be no silence at all.
    mixture = GaussianMixture(
        max(1, min(size, len(own) // FRAMES_PER_GAUSSIAN)),
        covariance_type="diag",
        reg_covar=ADDED_VARIANCE,
        max_iter=10,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(own)
