"""No call leaves the process's warning filters changed, even in threads."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from ldastats import LDA
from tests.support import close, gaussian


@pytest.fixture
def eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_validation_in_threads_leaves_the_filters_alone(eager_threads):
    y, x = gaussian()
    data = x.assign(y=y)

    def posteriors(_):
        res = LDA.from_formula("y ~ x1 + ns(x2, 2)", data).fit()
        return [res.predict(data), res.kfold(5).posterior, res.loo().posterior]

    alone = posteriors(0)
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        for together in pool.map(posteriors, range(16)):
            close(together, alone)
    assert warnings.filters == before
