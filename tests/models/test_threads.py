"""Large fits, where the threads of BLAS can be counted and where they cannot."""

from threadpoolctl import ThreadpoolController

from ldastats import LDA
from ldastats._core import rows
from tests.support import close, gaussian, gaussian_posteriors, textbook


def test_a_large_fit_needs_no_known_blas(monkeypatch):
    # threadpoolctl finds no library at all where NumPy uses Apple's Accelerate.
    nothing = ThreadpoolController().select(user_api="none")
    assert nothing.info() == []
    monkeypatch.setattr(rows, "_blas", lambda: nothing)
    y, x = gaussian((50_000, 50_000), 41)
    counts, means, covariance = textbook(y, x)
    res = LDA(y, x).fit()
    close(res.pooled_cov, covariance)
    close(res.predict(), gaussian_posteriors(x, means, [covariance] * 2, counts), 1e-10)
