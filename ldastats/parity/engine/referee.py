"""An independent implementation in 50-digit arithmetic, straight from the definitions.

It shares no code with the solvers: it forms the covariances, and takes their eigenvectors.
"""

from typing import Any

import mpmath
import numpy as np

from ldastats.parity.engine.answers import (
    Answers,
    axis_names,
    class_terms,
    coefficients,
    decided,
    table,
)
from ldastats.parity.engine.job import Job

mp: Any = mpmath.mp.clone()
mp.dps = 50
_exact, _log, _exp = (np.frompyfunc(f, 1, 1) for f in (mp.mpf, mp.log, mp.exp))
_ZERO = 1e-24  # of a squared length; the data themselves hold only 16 digits


def _times(a: Any, b: Any) -> Any:
    cells = [[mp.fdot(row, column) for column in b.T] for row in a]
    return np.array(cells, dtype=object).reshape(len(a), b.shape[1])


def _roots(factor: Any, cut: float) -> tuple[Any, Any]:
    """Eigenvalues above `cut` and eigenvectors of factor'factor, largest first."""
    wide = len(factor) < factor.shape[1]
    gram = _times(factor, factor.T) if wide else _times(factor.T, factor)
    values, vectors = mp.eigsy(mp.matrix(gram.tolist()))
    kept = [j for j in reversed(range(len(gram))) if values[j] > cut]
    values, vectors = np.array([values[j] for j in kept]), np.array(vectors.tolist())[:, kept]
    return values, _times(factor.T, vectors) / values**0.5 if wide else vectors


def _whitener(factor: Any, cut: float) -> tuple[Any, Any]:
    """T with T'ST = I for S = factor'factor, on standardised columns; and log det S."""
    variances = (factor**2).sum(axis=0)
    unit = np.array([v**-0.5 if v > 1e-80 else v * 0 for v in variances])
    values, vectors = _roots(factor * unit, cut)
    return unit[:, None] * vectors / values**0.5, _log(values).sum() - 2 * _log(
        unit[unit > 0]
    ).sum()


def _estimate(job: Job, x: Any, member: Any) -> tuple[Any, Any]:
    """Means and a factor of the covariance; `member` is rows x classes, holding weights."""
    mass, (n, k) = member.sum(axis=1), (member.sum(), member.shape[1])
    own, trust, nu = (member > 0).argmax(axis=1), _exact(np.ones(len(x))), job.options.get("nu", 5)
    settled = False
    for _ in range(500):
        weights = member * trust[:, None]
        means = _times(weights.T, x) / weights.sum(axis=0)[:, None]
        factor = (x - means[own]) * ((mass * trust / n) ** 0.5)[:, None]
        if job.method != "t":
            return means, factor * (1 if job.method == "mle" else (n / (n - k)) ** 0.5)
        whitener = _whitener(factor, 1e-8)[0]
        inflate = 1 + mp.mpf(whitener.shape[1]) / nu
        if settled:
            break
        previous = trust
        trust = 1 / (1 + (_times(x - means[own], whitener) ** 2).sum(axis=1) / inflate / nu)
        settled = np.abs(trust - previous).max() < 0.01
    return means, factor * (inflate * (mp.mpf(nu) / (nu - 2) if job.model == "lda" else 1)) ** 0.5


def _lda(
    job: Job, x: Any, member: Any, prior: Any, rows: Any, rule: dict[str, Any]
) -> dict[str, Any]:
    counts, (n, k) = member.sum(axis=0), (member.sum(), member.shape[1])
    means, factor = _estimate(job, x, member)
    cut = job.options.get("tol", 1e-4) ** 2 * (n if job.method == "mle" else n - k) / (n - 1)
    whitener = _whitener(factor, cut)[0]
    faint = 0 if prior.all() else 1e-26  # keeps the axis of a class whose prior is 0
    between = _times(means - prior @ means, whitener) * ((prior + faint) ** 0.5)[:, None]
    values, turn = _roots(between, 1e-40 if faint else _ZERO)
    scaling = _times(whitener, turn)
    slopes = _times(whitener, _times(means, whitener).T)
    params = np.vstack([_log(prior) - (means * slopes.T).sum(axis=1) / 2, slopes])
    prior = _exact(rule["prior"]) if "prior" in rule else prior
    scores, centroids = (_times(a - prior @ means, scaling) for a in (rows, means))
    r, method = scores[:, : rule.get("dimen")].shape[1], rule.get("method")
    if method == "predictive":
        squared = (((n / (n - k)) ** 0.5 * scores[:, None] - centroids) ** 2).sum(axis=2)
        share = counts / (counts + 1)
        logs = x.shape[1] / 2 * _log(share) - (n - k + 1) / 2 * _log(1 + share * squared / n)
    else:
        logs = -((scores[:, None, :r] - centroids[:, :r]) ** 2).sum(axis=2) / 2
        logs = logs * (n - k - r - 1) / (n - k) - r / counts if method == "debiased" else logs
    return {
        "means": means,
        "scaling": scaling,
        "svd": (values * n / (k if job.method == "mle" else k - 1)) ** 0.5,
        "params": params - params[:, [prior.argmax()]],
        "scores": scores[:, :r],
        "logs": logs + _log(prior),
    }


def _qda(
    job: Job, x: Any, member: Any, prior: Any, rows: Any, rule: dict[str, Any]
) -> dict[str, Any]:
    prior, (p, k) = _exact(rule["prior"]) if "prior" in rule else prior, (x.shape[1], len(prior))
    parts = []
    for g, n in enumerate(member.sum(axis=0)):
        inside = member[:, g] > 0
        mean, factor = _estimate(job, x[inside], member[inside][:, [g]])
        whitener, ldet = _whitener(factor, _ZERO)
        squared = (_times(rows - mean, whitener) ** 2).sum(axis=1)
        if rule.get("method") == "predictive":
            squared = p * mp.log(n + 1) + n * _log(1 + squared / (n + 1))
        elif rule.get("method") == "debiased":
            psi = sum(mp.digamma((n - j) / 2) for j in range(1, k + 1))
            squared = (n - p) / (n - 1) * squared + p * mp.log((n - 1) / 2) - psi - p / n
        logs = mp.log(prior[g]) - (squared + ldet) / 2
        parts.append((mean, _times(factor.T, factor), [ldet], logs[None]))
    means, covariances, ldets, all_logs = map(np.concatenate, zip(*parts, strict=True))
    return {"means": means, "covariances": covariances, "ldet": ldets, "logs": all_logs.T}


def _posteriors(logs: Any) -> tuple[Any, Any]:
    logs = logs - logs.max(axis=1)[:, None]
    logs = logs - _log(_exp(logs).sum(axis=1))[:, None]
    return _exp(logs).astype(float), logs.astype(float)


def referee(job: Job, budget: float) -> Answers:
    """The job's true answers; none for "mve" or PCA, or if they need over `budget` operations."""
    (n, p), k = job.x.shape, len(job.classes)
    work = (n + len(job.scored)) * p * min(n, p) * (5 if job.method == "t" else 1) + 30 * min(
        n, p
    ) ** 3
    if job.method == "mve" or job.has_pca or work + 30 * n * k > budget:
        return {}
    x, solve = _exact(job.x), _lda if job.model == "lda" else _qda
    member = _exact(np.eye(k)[job.codes] * (1 if job.weights is None else job.weights[:, None]))
    counts = member.sum(axis=0)
    prior = counts / counts.sum() if job.prior is None else _exact(job.prior)
    found = solve(job, x, member, prior, _exact(job.scored), job.rule)
    posterior, logs = _posteriors(found.pop("logs"))
    value = {name: array.astype(float) for name, array in found.items()}
    classes, names = np.array(job.classes, dtype=object), job.names
    answers = {
        "counts": table(counts.astype(float), classes),
        "prior": table(prior.astype(float), classes),
        "means": table(value["means"], classes, names),
        "posterior": table(posterior, None, classes),
        "log_odds": table(logs, None, classes),
        "class": decided(classes[posterior.argmax(axis=1)]),
    }
    if job.model == "lda":
        axes = axis_names(len(value["svd"]))
        answers["scaling"] = table(value["scaling"], names, axes)
        answers["svd"] = table(value["svd"], axes)
        answers["params"] = coefficients(value["params"], names, classes)
        answers["scores"] = table(value["scores"], None, axes[: value["scores"].shape[1]])
    else:
        answers["covariances"] = table(value["covariances"], class_terms(classes, names), names)
        answers["ldet"] = table(value["ldet"], classes)
    if job.loo and 4 * n * work * (k if job.model == "qda" else 1) <= budget:
        left = np.full((n, k), np.nan)
        for i in np.flatnonzero(counts[job.codes] > 1):
            fewer = member.copy()
            fewer[i, job.codes[i]] -= 1
            left[i] = _posteriors(solve(job, x, fewer, prior, x[[i]], {})["logs"])[0]
        answers["loo_posterior"] = table(left, None, classes)
        answers["loo_class"] = decided(
            np.append(classes, np.nan)[np.where(np.isnan(left[:, 0]), k, left.argmax(axis=1))]
        )
    return answers
