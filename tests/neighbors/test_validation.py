"""Bad input is refused with a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sdpca import nearest_neighbors, radius_neighbors

X = np.arange(12.0).reshape(6, 2)


def spoiled(value):
    points = X.copy()
    points[4, 1] = value
    return points


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": spoiled(np.nan)}, "X contains NaN in row 4"),
        ({"X": spoiled(-np.inf)}, "X contains -inf in row 4"),
        ({"queries": spoiled(np.inf)}, "queries contains inf in row 4"),
        ({"X": np.ma.masked_equal(X, 3)}, "masked"),
        ({"X": X[:, 0]}, "2-D"),
        ({"X": X[:0]}, "no rows"),
        ({"X": X[:, :0]}, "at least one column"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": [["a", "b"], ["c", "d"]]}, "real numbers"),
        ({"X": [[1, 2], [3]]}, "rectangular"),
        ({"queries": np.ones((2, 3))}, "3 columns, but X has 2"),
        ({"queries": X * 1e200}, "too large"),
        ({"n_neighbors": 0}, "positive integer"),
        ({"n_neighbors": 2.0}, "positive integer"),
        ({"n_neighbors": 6}, "only 5 other points"),
        ({"n_neighbors": 7, "queries": X}, "only 6 points"),
        ({"groups": [1, 0, 0, 0, 0, 0]}, "row 1 has only 1 points outside its group"),
        ({"groups": [0, 1]}, "each of the 6 rows"),
        ({"groups": [0, 1, 2, np.nan, 4, 5]}, "missing label .* row 3"),
        ({"groups": pd.array(["a", "b", None, "c", "d", "e"], dtype="string")}, "missing label .* row 2"),
        ({"query_groups": range(6)}, "needs queries"),
        ({"queries": X, "groups": range(6)}, "both groups and query_groups"),
        ({"metric": "canberra"}, "metric must be one of"),
        ({"metric_params": {"p": 3}}, "euclidean metric takes none"),
        ({"metric": "minkowski", "metric_params": {"p": 0.5}}, "at least 1"),
        ({"metric": "minkowski", "metric_params": {"p": np.nan}}, "at least 1"),
        ({"metric": "cosine", "X": X - X[2]}, "Row 2 of X is all zeros"),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.eye(3)}}, r"shape \(2, 2\)"),
        ({"metric": "mahalanobis", "metric_params": {"VI": [[1, 2], [2, 1]]}}, "positive semidefinite"),
        ({"metric": "mahalanobis", "metric_params": {"V": np.eye(2), "VI": np.eye(2)}}, "not both"),
        ({"metric": "manhattan", "algorithm": "blocked"}, "needs the euclidean"),
        ({"algorithm": "kd"}, "algorithm must be one of"),
        ({"tree": "cover"}, "tree must be one of"),
        ({"split": "mean"}, "split must be one of"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        nearest_neighbors(**{"X": X, "n_neighbors": 2} | arguments)


@pytest.mark.parametrize("radius", [-1, np.nan, "1"])
def test_a_bad_radius_is_named(radius):
    with pytest.raises(ValueError, match="radius"):
        radius_neighbors(X, radius)


def test_sparse_points_are_refused_with_a_remedy_where_they_must_be_dense():
    with pytest.raises(TypeError, match="toarray"):
        nearest_neighbors(sparse.csr_array(X), 1, metric="mahalanobis")


def test_tables_and_mixed_labels_are_accepted():
    _, indices = nearest_neighbors(pd.DataFrame(X), 1, groups=pd.Series([1, 1, "1", "1", 2.5, 2.5]))
    assert indices.ravel().tolist() == [2, 2, 1, 4, 3, 3]
