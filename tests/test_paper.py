import pytest

from benchmarks import paper


@pytest.mark.parametrize(
    ("protocol", "rows", "outliers", "found"),
    [
        (paper.breast_cancer, 483, 39, 32),
        (paper.lymphography, 148, 6, 4),
        (paper.post_operative, 90, 26, 8),
    ],
)
def test_table_2(shared_data, protocol, rows, outliers, found):
    metrics = paper.scan(protocol(shared_data / "uci"))
    assert (metrics.true_positives, metrics.k) == (found, outliers)
    assert metrics.true_negatives == rows - 2 * outliers + found
