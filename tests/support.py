"""Generated data, and the models written out naively from their definitions."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import softmax


def gaussian(sizes=(20, 30, 25), p=4, seed=0, apart=1.0):
    """Shuffled classes a, b, ... and correlated predictors x1, x2, ..."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.standard_normal((len(codes), p)) + apart * rng.standard_normal((len(sizes), p))[codes]
    x = x @ (np.eye(p) + rng.uniform(-0.5, 0.5, (p, p)) / np.sqrt(p))
    labels = pd.Series(["z" * (code // 26) + chr(97 + code % 26) for code in codes], name="y")
    return labels, pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])


def with_factors(seed=0):
    y, x = gaussian((40, 50, 45), 3, seed)
    rng = np.random.default_rng(seed)
    return x.assign(
        y=y,
        f=rng.choice(["u", "v", "w"], len(y)),
        rank=pd.Categorical.from_codes(rng.integers(3, size=len(y)), ["lo", "mid", "hi"], True),
        flag=rng.random(len(y)) < 0.4,
        size=rng.gamma(3, size=len(y)) + 0.5,
    )


def textbook(y, x):
    """Class sizes, class means and the pooled covariance."""
    x = np.asarray(x, float)
    codes = np.unique(y, return_inverse=True)[1]
    counts = np.bincount(codes)
    means = np.array([x[codes == k].mean(axis=0) for k in range(len(counts))])
    residuals = x - means[codes]
    return counts, means, residuals.T @ residuals / (len(x) - len(counts))


def textbook_params(y, x, prior=None):
    counts, means, cov = textbook(y, x)
    prior = counts if prior is None else np.asarray(prior)
    slopes = np.linalg.solve(cov, (means[1:] - means[0]).T)
    const = np.log(prior[1:] / prior[0]) - ((means[1:] + means[0]).T * slopes).sum(axis=0) / 2
    return np.vstack([const, slopes])


def gaussian_posteriors(x, means, covariances, prior):
    scores = []
    for mean, cov, share in zip(means, covariances, prior, strict=True):
        gaps = np.asarray(x) - mean
        squared = (gaps * np.linalg.solve(cov, gaps.T).T).sum(axis=1)
        scores.append(np.log(share) - (squared + np.linalg.slogdet(cov)[1]) / 2)
    return softmax(np.array(scores).T, axis=1)


def refitted(kind, y, x, prior, **options):
    """Leave-one-out posteriors by brute force."""
    with quiet():
        fits = (kind(y.drop(i), x.drop(i), prior=prior).fit(**options) for i in x.index)
        return pd.concat(fit.predict(x.loc[[i]]) for fit, i in zip(fits, x.index, strict=True))


def quiet():
    return warnings.catch_warnings(action="ignore")


def close(actual, expected, tolerance=1e-11):
    """Whole arrays of one shape, to a relative tolerance, or an absolute one near zero."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
