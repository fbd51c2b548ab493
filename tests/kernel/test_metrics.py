import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from avf.errors import SettingError
from avf.scoring.metrics import Labelled, evaluate
from tests.analysing import run


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=2), st.integers(1, 20))
def test_metrics_equal_scikit_learn_with_ties(pairs, k):
    scores, outlier = (np.array(column) for column in zip(*pairs, strict=True))
    assume(0 < outlier.sum() < len(outlier))
    ranked = np.argsort(np.argsort(scores, kind="stable")) < k
    halves = [Labelled(scores[half::2], outlier[half::2], ranked[half::2]) for half in (0, 1)]
    found = evaluate(lambda: halves, len(scores), "outliers")

    assert found.roc_auc == pytest.approx(sklearn.roc_auc_score(outlier, -scores))
    assert found.average_precision == pytest.approx(
        sklearn.average_precision_score(outlier, -scores)
    )
    assert found.sensitivity == pytest.approx(sklearn.recall_score(outlier, ranked))
    assert found.specificity == pytest.approx(sklearn.recall_score(~outlier, ~ranked))
    assert found.accuracy == pytest.approx(sklearn.accuracy_score(outlier, ranked))
    assert sklearn.confusion_matrix(outlier, ranked).tolist() == [
        [found.true_negatives, found.false_positives],
        [found.false_negatives, found.true_positives],
    ]
    over_all_orders = np.mean([outlier[scores == score].mean() for score in scores[ranked]])
    assert found.precision_at_k == pytest.approx(over_all_orders)


def test_with_no_outlier_the_undefined_metrics_are_absent():
    found = run({"a": list("xxy"), "y": [0, 0, None]}, label="y").metrics
    assert (found.roc_auc, found.sensitivity, found.unlabelled) == (None, None, 1)


def test_labels_in_words_need_the_outlier_named():
    table = {"a": list("xxxy"), "y": ["fine"] * 3 + ["Fraud"]}
    with pytest.raises(SettingError, match="holds Fraud, fine: set outlier"):
        run(table, label="y")
    assert run(table, label="y", outlier=("fraud",), top=1).metrics.true_positives == 1
