"""R's other packages, as references for what MASS does not give."""

import pytest

from ldastats import LDA, MultinomialLogit
from tests.support import close, gaussian
from validation.rscript import r_table

pytestmark = pytest.mark.r


@pytest.fixture
def data(tmp_path):
    y, x = gaussian((40, 60, 50, 30), 3, apart=0.6)
    x.assign(y=y).to_csv(tmp_path / "d.csv", index=False)
    return y, x


def test_the_logit_equals_nnet(data, tmp_path):
    setup = (
        'fit <- summary(nnet::multinom(y ~ ., read.csv("d.csv"), reltol = 1e-16, abstol = 0, '
        "maxit = 1000))"
    )
    theirs = r_table("rbind(fit$coefficients, fit$standard.errors)", setup, tmp_path).to_numpy()
    res = MultinomialLogit(*data).fit(cov_type="nonrobust")
    # nnet uses a quasi-Newton search, which stops at about the square root of its tolerance.
    close(res.params.T, theirs[:3], 1e-6)
    close(res.bse.T, theirs[3:], 1e-6)


def test_multivariate_tests_equal_summary_manova(data, tmp_path):
    setup = 'd <- read.csv("d.csv"); fit <- manova(as.matrix(d[1:3]) ~ d$y)'
    code = 't(sapply(c("Wilks", "Pillai", "Roy"), function(t) summary(fit, test = t)$stats[1, -1]))'
    close(LDA(*data).fit().multivariate_tests.iloc[[0, 1, 3]], r_table(code, setup, tmp_path))


def test_the_accuracy_interval_equals_binom_test(res, iris):
    close(
        res.evaluate(exog=iris).confusion().accuracy_interval(0.1),
        r_table("c(binom.test(147, 150, conf.level = 0.9)$conf.int)").iloc[:, 0],
    )
