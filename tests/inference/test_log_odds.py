"""Standard errors and tests, against numerical differentiation, refitting and least squares."""

import mpmath
import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import softmax
from statsmodels.iolib.summary2 import summary_col

from ldastats import LDA
from ldastats.exceptions import InferenceWarning, InputError
from ldastats.inference.exact import slope_limits
from tests.support import close, gaussian, textbook, textbook_params

PRIOR = [0.5, 0.2, 0.3]


def derivative(function, at):
    """The Jacobian by complex steps, which is exact to rounding."""
    return np.array([function(at + 1e-30j * step).imag * 1e30 for step in np.eye(len(at))]).T


@pytest.mark.parametrize("prior", [None, PRIOR])
@pytest.mark.parametrize("method", ["moment", "mle"])
def test_the_covariance_is_the_delta_method(prior, method):
    y, x = gaussian(p=2)
    counts, means, cov = textbook(y, x)

    def params(values):
        m, s, logs = values[:6].reshape(3, 2), values[6:10].reshape(2, 2), values[10:]
        slopes = np.linalg.solve(s * (72 / 75 if method == "mle" else 1), (m[1:] - m[0]).T)
        return np.vstack(
            [logs[1:] - logs[0] - ((m[1:] + m[0]).T * slopes).sum(axis=0) / 2, slopes]
        ).T.ravel()

    wishart = (np.einsum("ik,jl->ijkl", cov, cov) + np.einsum("il,jk->ijkl", cov, cov)).reshape(
        4, 4
    ) / 72
    inputs = np.zeros((13, 13))
    inputs[:6, :6], inputs[6:10, 6:10] = np.kron(np.diag(1 / counts), cov), wishart
    inputs[10:, 10:] = np.diag(1 / counts) * (prior is None)
    jacobian = derivative(params, np.concatenate([means.ravel(), cov.ravel(), np.log(counts)]))
    res = LDA(y, x, prior=prior).fit(method=method, cov_type="nonrobust")
    close(res.cov_params(), jacobian @ inputs @ jacobian.T)
    close(res.bse.T.to_numpy().ravel() ** 2, np.diag(res.cov_params()))
    close(res.pvalues, 2 * stats.t.sf(np.abs(res.params / res.bse), 71))
    close(
        res.log_odds("c", "b")["std err"],
        LDA(y, x, prior=prior).fit(method=method, baseline="b", cov_type="nonrobust").bse["c"],
    )


@pytest.mark.parametrize("prior", [None, PRIOR])
def test_the_jackknife_equals_refitting(prior):
    y, x = gaussian((10, 14, 12), 3)
    refits = np.array([textbook_params(y.drop(i), x.drop(i), prior).T.ravel() for i in x.index])
    groups = [refits] if prior is None else [refits[y == label] for label in "abc"]
    res = LDA(y, x, prior=prior).fit(cov_type="jackknife")
    close(res.cov_params(), sum((len(g) - 1) * np.cov(g.T, ddof=0) for g in groups), 1e-10)
    close(res.log_odds("c", "b")["std err"], res.t_test(np.hstack([-np.eye(4), np.eye(4)])).sd)


def test_an_exact_interval_touches_zero_at_the_regressions_p_value():
    y, x = gaussian((9, 12), 3, apart=0.5)
    res, regression = LDA(y, x).fit(), sm.OLS(y == "b", sm.add_constant(x)).fit()
    for name in x:
        limits = res.conf_int(regression.pvalues[name], method="exact").loc["b", name]
        assert limits.abs().min() < 1e-9 * limits.abs().max()
    close(res.removal_tests["p"], regression.pvalues[1:])
    close(LDA(y, x).fit(method="mle").conf_int(method="exact"), res.conf_int(method="exact"))


@pytest.mark.parametrize("f", [1, 3, 40, 10**6])
@pytest.mark.parametrize(("slope", "alpha"), [(0.3, 0.05), (-25, 0.05), (4, 1e-6)])
def test_exact_limits_leave_alpha_in_the_tails(f, slope, alpha):
    df, q = f + 2, 4 / (f + 4) + 1 / (f + 2)
    lower, upper = slope_limits(
        np.array(slope), np.array(1.0), np.array(slope**2 + 1), np.array(4 / (f + 4)), df, f, alpha
    )
    with mpmath.workdps(30):
        cut = mpmath.asinh(slope / mpmath.sqrt(df * q))
        for limit, side in ((lower, 1), (upper, -1)):
            kappa = float(limit) * mpmath.sqrt((df + slope**2 / q) / q)
            mode = mpmath.asinh(2 * kappa / f) / 2

            def density(u, kappa=kappa, mode=mode):
                return (mpmath.cosh(mode) / mpmath.cosh(u)) ** f * mpmath.exp(
                    kappa * (mpmath.tanh(u) - mpmath.tanh(mode))
                )

            steps = [0, *(2.0**j / f**0.5 for j in range(-1, 8))]
            tail, rest = (
                abs(mpmath.quad(density, [cut + way * s for s in steps])) for way in (side, -side)
            )
            assert float(tail / (tail + rest)) == pytest.approx(alpha / 2, rel=1e-6)


def test_hypotheses_as_text_and_as_matrices(res):
    theta, cov = res.params.T.to_numpy().ravel(), res.cov_params().to_numpy()
    row = np.eye(10)[3] - 2 * np.eye(10)[8]
    for hypothesis in ("versicolor:Petal.Length = 2 * virginica:Petal.Length + 1", (row, 1)):
        close(res.t_test(hypothesis).tvalue, [(row @ theta - 1) / np.sqrt(row @ cov @ row)])
    both = np.eye(10)[[1, 6]]
    chi2 = both @ theta @ np.linalg.solve(both @ cov @ both.T, both @ theta)
    close(res.wald_test("Sepal.Length = 0").pvalue, stats.f.sf(chi2 / 2, 2, 144))
    close(
        res.wald_test(np.vstack([both, both.sum(axis=0)]), use_f=False).pvalue,
        stats.chi2.sf(chi2, 2),
    )
    assert "coef" in str(res.t_test("Sepal.Width"))
    for bad in ("Sepal = 0", np.eye(3), "Sepal.Width * Petal.Width", np.zeros(10)):
        with pytest.raises(InputError, match="hypothesis"):
            res.wald_test(bad)


def test_the_wald_test_does_not_depend_on_units():
    y, x = gaussian()
    a, b = (LDA(y, given).fit().wald_test("x1, x4") for given in (x, x * [1e-9, 1, 1, 1e9]))
    close(a.statistic, b.statistic)


@pytest.mark.parametrize("cov_type", ["nonrobust", "jackknife"])
def test_prediction_intervals(cov_type):
    y, x = gaussian(p=2)
    res = LDA(y, x).fit(cov_type=cov_type)
    theta = res.params.T.to_numpy().ravel()
    cov = res.cov_params().to_numpy()
    frame = res.get_prediction(x[:3]).summary_frame()
    for at, row in enumerate(sm.add_constant(x[:3]).to_numpy()):
        design = np.kron(np.eye(2), row)
        p = softmax(np.append(0, design @ theta))
        gradient = (np.diag(p) - np.outer(p, p))[:, 1:] @ design
        close(frame["log_odds_se"].iloc[at] ** 2, np.diag(design @ cov @ design.T))
        close(frame["posterior_se"].iloc[at] ** 2, np.diag(gradient @ cov @ gradient.T))
    close(frame["posterior"], res.predict(x[:3]))
    assert ((frame["posterior_lower"] > 0) & (frame["posterior_lower"] < frame["posterior"])).all(
        axis=None
    )
    close(
        LDA(y, x + 1e7).fit(cov_type=cov_type).get_prediction(x[:3] + 1e7).log_odds_se,
        frame["log_odds_se"],
        1e-7,
    )


@pytest.mark.parametrize("options", [{"shrinkage": 0.2}, {"method": "t"}, {"method": "mve"}])
def test_no_inference_where_it_does_not_hold(res, options):
    fit = res.model.fit(**options)
    with pytest.warns(InferenceWarning, match="does not hold"):
        assert fit.pvalues.isna().all(axis=None)
    text = fit.summary(full=True).as_text()
    assert "P>|t|" not in text and "<0.0001" not in text and "no standard errors" in text


def test_summary_col_sets_lda_beside_a_logit():
    y, x = gaussian((50, 50), 2, apart=0.5)
    res = LDA(y, x).fit()
    table = summary_col(
        [*res.equations(), sm.Logit(y == "b", sm.add_constant(x)).fit(disp=False)], stars=False
    ).tables[0]
    assert table.loc["x1"].iloc[0] == f"{res.params.loc['x1', 'b']:.4f}" and table.shape[1] == 2
