import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from ldastats import LDA, QDA
from ldastats.exceptions import DataWarning, InputError, RankWarning
from tests.support import close, gaussian, gaussian_posteriors, refitted, textbook

PRIOR = [0.5, 0.2, 0.3]


def test_estimates_follow_the_definitions():
    y, x = gaussian()
    res, groups = QDA(y, x, prior=PRIOR).fit(), x.groupby(y)
    covariances = groups.cov().to_numpy().reshape(3, 4, 4)
    close(res.covariances, groups.cov())
    close(res.ldet, np.linalg.slogdet(covariances)[1])
    close(res.scaling.loc["b"].T @ covariances[1] @ res.scaling.loc["b"].to_numpy(), np.eye(4))
    close(res.predict(), gaussian_posteriors(x, groups.mean().to_numpy(), covariances, PRIOR))
    close(res.box_m, LDA(y, x).fit().box_m)
    densities = [
        stats.multivariate_t(mean, cov * (n * n - 1) / (n * (n - 4)), n - 4).logpdf(x)
        for mean, cov, n in zip(groups.mean().to_numpy(), covariances, groups.size(), strict=True)
    ]
    close(res.predict(method="bayes"), softmax(np.log(PRIOR) + np.array(densities).T, axis=1))


@pytest.mark.parametrize(("pooling", "shrinkage", "p"), [(0.4, 0, 4), (0, 0.2, 30), (0.3, 0.6, 30)])
def test_friedmans_blend_on_standardised_columns(pooling, shrinkage, p):
    y, x = gaussian((8, 12, 10), p)
    counts, _, pooled = textbook(y, x)
    z, covariances = x / np.sqrt(np.diag(pooled)), []
    for (_, rows), n in zip(z.groupby(y), counts, strict=True):
        scatter = (1 - pooling) * (n - 1) * rows.cov().to_numpy() + pooling * 27 * textbook(y, z)[2]
        cov = scatter / ((1 - pooling) * (n - 1) + pooling * 27)
        covariances.append((1 - shrinkage) * cov + shrinkage * np.trace(cov) / p * np.eye(p))
    res = QDA(y, x).fit(pooling=pooling, shrinkage=shrinkage)
    close(res.predict(), gaussian_posteriors(z, textbook(y, z)[1], covariances, counts))
    close(
        res.covariances.loc["c"],
        covariances[2] * np.sqrt(np.outer(np.diag(pooled), np.diag(pooled))),
    )


def test_full_pooling_is_lda():
    y, x = gaussian()
    close(QDA(y, x).fit(pooling=1).predict(), LDA(y, x).fit().predict())


@pytest.mark.parametrize("options", [{}, {"method": "mle"}, {"pooling": 0.5, "shrinkage": 0.1}])
def test_leave_one_out_equals_refitting(options):
    y, x = gaussian((8, 12, 10), 3)
    close(
        QDA(y, x, prior=PRIOR).fit(**options).loo().posterior,
        refitted(QDA, y, x, PRIOR, **options),
        1e-9,
    )


def test_a_class_that_cannot_spare_a_row_is_flagged():
    y, x = gaussian((4, 12), 3)
    with pytest.warns(DataWarning):
        assert list(QDA(y, x).fit().loo().flagged) == list(y.index[y == "a"])


def test_a_singular_class_is_named_and_shrinkage_mends_it():
    y, x = gaussian((20, 4, 20))
    with pytest.raises(InputError, match=r"class 'b' is singular: it has 4 rows.*shrinkage"):
        QDA(y, x).fit()
    assert QDA(y, x).fit(shrinkage="auto").predict().notna().all(axis=None)
    y, x = gaussian()
    with pytest.raises(InputError, match=r"class 'c' is singular: column 'x2' is constant"):
        QDA(y, x.assign(x2=x["x2"].mask(y == "c", 1))).fit()
    with pytest.raises(InputError, match=r"'x1', 'x2', 'x5' are collinear"):
        QDA(y, x.assign(x5=x["x1"] - x["x2"])).fit()
    with pytest.warns(RankWarning, match="'x5' is constant"):
        close(QDA(y, x.assign(x5=3)).fit().predict(), QDA(y, x).fit().predict())
