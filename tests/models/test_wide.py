"""The quick routes that wide data take give the answers of the plain ones."""

import numpy as np
import pytest

from ldastats import LDA, QDA
from ldastats._core import factoring, quadratic
from ldastats.exceptions import DataWarning, InputError, UnavailableError
from tests.support import close, gaussian, quiet, refitted


def wide_matrix(condition):
    """40 x 2,000, with known singular values of which the last three are 0."""
    rng = np.random.default_rng(0)
    values = np.append(np.geomspace(1, 1 / condition, 37), np.zeros(3))
    left = np.linalg.qr(rng.standard_normal((40, 40)))[0]
    right = np.linalg.qr(rng.standard_normal((2000, 40)))[0]
    return (left * values) @ right.T, values


@pytest.mark.parametrize("condition", [1.5, 1e4, 1e7])
def test_principal_axes_keep_every_digit(condition):
    matrix, expected = wide_matrix(condition)
    values, directions = factoring.principal_axes(matrix)
    close(values, expected, 1e-14)
    kept = directions[:37]
    close(kept @ kept.T, np.eye(37), 1e-13)
    close(matrix @ kept.T @ kept, matrix, 1e-14)


def test_the_wide_triangle_is_that_of_lapack():
    matrix = np.random.default_rng(0).standard_normal((40, 2000))
    close(factoring.triangle(matrix[:10], matrix[10:]), np.linalg.qr(matrix, mode="r"), 1e-13)


def noise(x):
    return x


def sparse_counts(x):
    """Most columns are held up by one or two rows."""
    return (x > 1.9) * x.round()


def smooth(x):
    return x.cumsum(axis=1).cumsum(axis=1)


def far_from_zero(x):
    return x.round(2) * 2**10 + 1e6


@pytest.mark.parametrize("change", [noise, sparse_counts, smooth, far_from_zero])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(LDA, {}), (LDA, {"method": "mle"}), (LDA, {"shrinkage": 0.3}), (QDA, {"shrinkage": 0.3})],
)
def test_leaving_out_equals_refitting(kind, options, change):
    y, x = gaussian((6, 7, 5), p=60, apart=0.2)
    x = change(x)
    with quiet():
        res = kind(y, x).fit(**options)
    close(res.loo().posterior, refitted(kind, y, x, res.prior, **options), 1e-9)


def test_leaving_out_takes_one_copy_of_a_weighted_row():
    y, x = gaussian((5, 5), p=40, apart=0.2)
    weights = np.arange(10) % 3 + 1
    copies = np.repeat(np.arange(10), weights)
    y_copies, x_copies = (each.iloc[copies].reset_index(drop=True) for each in (y, x))
    with quiet():
        res = LDA(y, x, freq_weights=weights).fit()
    expected = refitted(LDA, y_copies, x_copies, res.prior).groupby(copies).first()
    close(res.loo().posterior, expected, 1e-9)


def test_qda_refuses_a_small_class_before_solving(monkeypatch):
    monkeypatch.delattr(quadratic, "solve")
    with pytest.raises(InputError, match=r"class 'b' is singular: it has 8 rows.* 10 predictors"):
        QDA(*gaussian((30, 8), p=10)).fit()


def test_a_constant_column_does_not_count_against_a_small_class():
    y, x = gaussian((30, 5), p=4)
    with quiet():
        padded = QDA(y, x.assign(flat=2.0)).fit()
    close(padded.predict(), QDA(y, x).fit().predict())


def test_a_validation_with_no_model_is_explained_and_not_tested():
    with quiet():
        res = LDA(*gaussian((6, 6), p=20)).fit(pca=10)
        summary = res.summary()
    assert "Leave-one-out confusion" not in summary.frames
    assert "No validation is shown. Without fold 1" in " ".join(summary.as_text().split())
    with quiet(), pytest.raises(UnavailableError, match="no accuracy to test"):
        res.permutation_test(9)


def test_a_validation_that_loses_a_class_names_it():
    text = QDA(*gaussian((40, 6), p=5)).fit().summary().as_text()
    assert "no prediction for class 'b'" in " ".join(text.split())


def test_the_groups_as_a_predictor_are_warned_of():
    y, x = gaussian()
    with pytest.warns(DataWarning, match="gives the groups"):
        LDA.from_formula("y ~ x1 + s", x.assign(y=y, s=np.arange(75) // 5), groups="s")
