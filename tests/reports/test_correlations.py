import numpy as np
import pytest
from scipy import stats

from keras_treenlp.tasks.pair.report import score_report


def test_the_correlations_of_scores_with_ties_are_those_of_scipy():
    true, noise = np.random.default_rng(0).integers(0, 5, (2, 40)).astype(float)
    predicted = true**2 + 3 * noise
    figures = score_report("Pairs", true, predicted).to_dict()
    assert figures["pearson"] == pytest.approx(stats.pearsonr(true, predicted).statistic)
    assert figures["spearman"] == pytest.approx(stats.spearmanr(true, predicted).statistic)
