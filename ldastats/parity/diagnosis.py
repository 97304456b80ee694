"""Why two sides differ: each known cause is tried as a rerun with that one setting changed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.exceptions import LDAStatsError
from ldastats.parity.comparison import Check, failures, worst_error
from ldastats.parity.job import Answers, Job, in_python

_MOST_PAIRS = 2_000_000


@dataclass(frozen=True)
class Cause:
    """A suspected cause. `change` makes a job that has it; `seen` means that its symptom shows."""

    name: str
    text: str
    change: Callable[[Job], Job] | None = None
    seen: bool = True
    r_can: bool = True


def _close(a: Any, b: Any, scale: Any = 1) -> Array:
    return np.abs(a - b) <= 1e-7 * np.maximum(np.abs(b), scale)


def _permutation(a: Array, b: Array, scale: Array) -> Array | None:
    """The order of a's rows that gives b, if one does and it is not a's own."""
    order = linear_sum_assignment(cdist(b, a))[1]
    return order if _close(a[order], b, scale).all() and not _close(a, b, scale).all() else None


def _with_method(method: str) -> Callable[[Job], Job]:
    def change(job: Job) -> Job:
        options = {key: value for key, value in job.options.items() if key == "tol"}
        return replace(
            job, options=options | {"method": method} | ({"nu": 5} if method == "t" else {})
        )

    return change


def _prior_weighted(job: Job) -> Job:
    counts = np.bincount(job.codes)
    prior = counts / counts.sum() if job.prior is None else job.prior
    weights = (prior * counts.sum() / counts)[job.codes]
    return replace(_with_method("mle")(job), weights=weights, prior=prior)


def _estimators(base: Answers, other: Answers, who: str, job: Job | None) -> Iterator[Cause]:
    """Causes that leave the means alone, or nearly, and change the spread."""
    method, seen = job.method if job else "", False
    if "scaling" in base and "scaling" in other and "counts" in base:
        n, k = base["counts"].sum().item(), len(base["counts"])
        a, b = (np.linalg.norm(side["scaling"]) for side in (base, other))
        seen = bool(a and b and np.isclose(abs(np.log(a / b)), np.log(n / (n - k)) / 2, 1e-3, 0))
    if job is None and seen:
        method = "moment" if b > a else "mle"
    if method in ("t", "mve"):
        text = f'{who} was fitted plainly, with method="moment", not "{method}".'
        yield Cause("method", text, _with_method("moment"), False)
    elif method != "moment":
        text = f'{who} uses the unbiased divisor (n - K; n_k - 1 for QDA), method="moment".'
        yield Cause("divisor", text, _with_method("moment"), seen)
    if method != "mle":
        text = (
            f"{who} divides the scatter by n, not by n - K (n_k - 1 for QDA), as "
            'method="mle" and scikit-learn 1.9 and later do.'
        )
        yield Cause("divisor", text, _with_method("mle"), seen)
    if job and job.model == "lda" and job.weights is None:
        text = (
            f"{who} weights the pooled covariance by the priors and divides by n, as "
            "scikit-learn's lsqr and eigen solvers do."
        )
        yield Cause("priors in the covariance", text, _prior_weighted, False, r_can=False)
    if method != "t":
        yield Cause(
            "method", f'{who} was fitted robustly, with method="t".', _with_method("t"), False
        )


def _missing_rows(job: Job, counts: Array, means: Array, sd: Array) -> Array | None:
    """The one or two rows of each class without which these counts and means result."""
    found = []
    for k, (n, mean) in enumerate(zip(counts, means, strict=True)):
        rows = np.flatnonzero(job.codes == k)
        extra, residuals = len(rows) - int(n), (job.x[rows] - mean) / np.where(sd > 0, sd, 1)
        if extra < 0 or extra > 2 or len(rows) ** extra * len(mean) > _MOST_PAIRS:
            return None
        sets = np.array(list(combinations(range(len(rows)), extra)), dtype=int)
        gaps = np.abs(residuals[sets].sum(axis=1) - residuals.sum(axis=0)).max(axis=1)
        if gaps.min() > 1e-6:
            return None
        found.append(rows[sets[gaps.argmin()]])
    return np.concatenate(found)


def _data(
    base: Answers, other: Answers, who: str, job: Job | None, sd: pd.Series, index: pd.Index
) -> Iterator[Cause]:
    """Causes that show in the counts, priors or means."""
    ours = base["means"]
    a, b = ours.to_numpy(), other["means"].loc[ours.index, ours.columns].to_numpy()
    unit = sd[ours.columns].to_numpy()
    same_rows = True
    if (order := _permutation(a, b, unit)) is not None:
        text = (
            f"{who} has the classes in another order: its {listing(ours.index)} are "
            f"{listing(ours.index[order])} here."
        )
        yield Cause(
            "class order",
            text,
            lambda job: replace(
                job,
                codes=np.argsort(order)[job.codes],
                prior=None if job.prior is None else job.prior[order],
            ),
        )
        return
    if (columns := _permutation(a.T, b.T, unit.min())) is not None:
        text = (
            f"{who} has the columns in another order: its {listing(ours.columns)} are "
            f"{listing(ours.columns[columns])} here."
        )
        yield Cause(
            "column order", text, lambda job: replace(job, x=job.x[:, columns], rows=job.scored)
        )
    elif (
        "counts" in base
        and "counts" in other
        and not (same_rows := base["counts"].eq(other["counts"]).all().item())
    ):
        counts = other["counts"].loc[ours.index].to_numpy()[:, 0]
        text = f"{who} used {counts.sum():,.0f} rows, not {base['counts'].sum().item():,.0f}"
        if job and job.weights is not None and np.array_equal(np.bincount(job.codes), counts):
            yield Cause(
                "weights",
                f"{text}: each row once. MASS ignores weights=.",
                lambda job: replace(job, weights=None),
            )
        elif (
            job
            and job.weights is None
            and (lost := _missing_rows(job, counts, b, unit)) is not None
        ):
            kept = np.delete(np.arange(len(job.codes)), lost)
            which = (
                f": it lacks index {listing(index[np.sort(lost)])}"
                if len(index) == len(job.codes)
                else ""
            )
            text += f"{which}. Look for a subset, or a missing value in another column."
            yield Cause(
                "rows",
                text,
                lambda job: replace(job, x=job.x[kept], codes=job.codes[kept], rows=job.scored),
            )
        else:
            yield Cause("rows", f"{text}. Look for a subset, or rows dropped for missing values.")
    elif not (agree := _close(a, b, unit).all(axis=0)).all():
        ratio = np.where(
            agree, 1, np.abs(b).sum(axis=0) / np.maximum(np.abs(a).sum(axis=0), 1e-300)
        )
        text = f"The data differ in column {listing(ours.columns[~agree])}"
        if _close(a * ratio, b, unit * ratio).all():
            factors = ", ".join(f"{r:.6g}" for r in ratio[~agree])
            text += f". {who} has it in other units, multiplied by {factors}."
            yield Cause("units", text, lambda job: replace(job, x=job.x * ratio, rows=job.scored))
        else:
            text += ": the class means disagree. Look for rounding or an edit."
            if any("scale(" in name or "poly(" in name for name in ours.columns[~agree]):
                text += " R computes scale() and poly() before it takes a subset."
            yield Cause("data", text)
    mine, theirs = base["prior"].to_numpy()[:, 0], other["prior"].loc[ours.index].to_numpy()[:, 0]
    shares = other["counts"] / other["counts"].sum() if "counts" in other else other["prior"]
    if not np.allclose(mine, theirs, 0, 1e-12) and (
        same_rows or not np.allclose(shares, other["prior"])
    ):
        text = (
            f"{who} has priors {', '.join(f'{v:.6g}' for v in theirs)} for {listing(ours.index)}."
        )
        if np.allclose(np.sort(mine), np.sort(theirs)) and not np.allclose(mine, theirs):
            text += " They are in another order: MASS takes priors by position, even named ones."
        yield Cause("priors", text, lambda job: replace(job, prior=theirs / theirs.sum()))


def diagnose(
    base: Answers,
    other: Answers,
    who: str,
    job: Job | None,
    sd: pd.Series,
    index: pd.Index,
    check: Callable[[Answers], dict[str, Check]],
    run_in_r: Callable[[Job], Answers] | None = None,
    design: pd.DataFrame | None = None,
) -> list[dict[str, Any]]:
    """Explain how `who`'s answers, `other`, depart from `base`, the answers of `job`.

    `check` compares a rerun with `other`; `design` is their own design matrix, if it is known.
    """
    a, b = base["means"], other["means"]
    if set(a.index) != set(b.index):
        suspects = [
            Cause("classes", f"{who} has classes {listing(b.index)}, not {listing(a.index)}.")
        ]
    elif set(a.columns) != set(b.columns):
        sides = {"has": b.columns.difference(a.columns), "lacks": a.columns.difference(b.columns)}
        said = " and ".join(f"{verb} {listing(only)}" for verb, only in sides.items() if len(only))
        text = f"{who} {said}: other terms, other contrasts, or another reference level."
        recode = None
        if job and design is not None and job.rows is None:
            recode = lambda job: replace(job, x=design.to_numpy(), names=tuple(design.columns))  # noqa: E731
        suspects = [Cause("coding", text, recode)]
    else:
        suspects = list(_data(base, other, who, job, sd, index))
    if not suspects and "svd" in base and "svd" in other and len(base["svd"]) != len(other["svd"]):
        text = (
            f"The number of axes of {who[0].lower()}{who[1:]} is {len(other['svd'])}, not "
            f"{len(base['svd'])}. MASS drops an axis whose singular value is below tol times the "
            "first, and its posteriors then ignore it."
        )
        suspects = [Cause("axes", text)]
    estimators = list(_estimators(base, other, who, job))
    changes = [cause for cause in suspects if cause.change]
    trials = [[cause] for cause in (*changes, *estimators)] + [changes] * (len(changes) > 1)
    trials += [[*changes, cause] for cause in estimators if changes]
    for trial in trials if job else ():
        assert job is not None
        rerun = replace(job, loo=False)
        for cause in trial:
            assert cause.change
            rerun = cause.change(rerun)
        engine = run_in_r if run_in_r and all(cause.r_can for cause in trial) else in_python
        try:
            checks = check(engine(rerun))
        except LDAStatsError:  # no such fit exists, so it is not the cause
            continue
        if not failures(checks):
            said = (
                f"{'ldastats' if engine is in_python else 'MASS'} was rerun with "
                f"{'this one change' if len(trial) == 1 else 'these changes together'}. All "
                f"{len(checks)} quantities then agree; the largest error left is "
                f"{worst_error(checks):.1e}."
            )
            return [
                {"cause": c.name, "text": c.text, "confirmed": True, "rerun": said} for c in trial
            ]
    said = "No rerun confirmed this." if job else "There are no training rows for a rerun."
    likely = [cause for cause in (*suspects, *estimators) if cause.seen]
    likely = likely or [
        Cause(
            "unknown",
            "None of the known causes fits: not the divisor, priors, order, rows or units.",
        )
    ]
    return [{"cause": c.name, "text": c.text, "confirmed": False, "rerun": said} for c in likely]
