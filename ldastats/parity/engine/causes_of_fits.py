"""Why two fits differ: each known cause is tried as a rerun with that one setting changed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ldastats._core.rows import Array
from ldastats._messages import listing, plural
from ldastats.exceptions import LDAStatsError
from ldastats.parity.engine.answers import Answers
from ldastats.parity.engine.causes import Cause
from ldastats.parity.engine.comparison import Check, failures, worst_error
from ldastats.parity.engine.job import Job, in_python

_MOST_PAIRS = 2_000_000


@dataclass(frozen=True)
class _Suspect:
    """A suspected cause.

    `change` makes a job that has it, and `seen` means that its symptom shows.
    """

    name: str
    text: str
    change: Callable[[Job], Job] | None = None
    seen: bool = True
    r_can: bool = True


@dataclass(frozen=True)
class Departure:
    """How the answers `other` of the side called `who` depart from `base`, the answers of `job`.

    `predictors` is the other side's design matrix, if it is known.
    """

    base: Answers
    other: Answers
    who: str
    job: Job | None
    sd: pd.Series
    predictors: pd.DataFrame | None = None


def _close(a: Array, b: Array, scale: Array | float = 1) -> Array:
    return np.abs(a - b) <= 1e-7 * np.maximum(np.abs(b), scale)


def _permutation(a: Array, b: Array, scale: Array | float) -> Array | None:
    """The order of a's rows that gives b, if one does and it is not a's own."""
    order = linear_sum_assignment(cdist(b, a))[1]
    return order if _close(a[order], b, scale).all() and not _close(a, b, scale).all() else None


def _with_method(method: str) -> Callable[[Job], Job]:
    def change(job: Job) -> Job:
        options = {key: value for key, value in job.options.items() if key not in ("nu", "seed")}
        return replace(job, options={**options, "method": method})

    return change


def _prior_weighted(job: Job) -> Job:
    counts = np.bincount(job.codes)
    prior = counts / counts.sum() if job.prior is None else job.prior
    weights = (prior * counts.sum() / counts)[job.codes]
    return replace(_with_method("mle")(job), weights=weights, prior=prior)


def _of_the_spread(departure: Departure) -> Iterator[_Suspect]:
    """Causes that leave the means alone, or nearly, and change the spread."""
    base, other, who, job = departure.base, departure.other, departure.who, departure.job
    method = job.method if job else ""
    shows_divisor = False
    if "scaling" in base and "scaling" in other and "counts" in base:
        rows = base["counts"].sum().item()
        expected = np.log(rows / (rows - len(base["counts"]))) / 2
        size, other_size = (np.linalg.norm(side["scaling"]) for side in (base, other))
        if size and other_size:
            shows_divisor = bool(np.isclose(abs(np.log(size / other_size)), expected, 1e-3, 0))
        if job is None and shows_divisor:
            method = "moment" if other_size > size else "mle"
    if method in ("t", "mve"):
        text = f'{who} was fitted plainly, with method="moment", not "{method}".'
        yield _Suspect("method", text, _with_method("moment"), seen=False)
    elif method != "moment":
        text = f'{who} uses the unbiased divisor (n - K; n_k - 1 for QDA), method="moment".'
        yield _Suspect("divisor", text, _with_method("moment"), shows_divisor)
    if method != "mle":
        text = (
            f"{who} divides the scatter by n, not by n - K (n_k - 1 for QDA), as "
            'method="mle" and scikit-learn 1.9 and later do.'
        )
        yield _Suspect("divisor", text, _with_method("mle"), shows_divisor)
    if job and job.model == "lda" and job.weights is None:
        text = (
            f"{who} weights the pooled covariance by the priors and divides by n, as "
            "scikit-learn's lsqr and eigen solvers do."
        )
        yield _Suspect("priors in the covariance", text, _prior_weighted, seen=False, r_can=False)
    if method != "t":
        text = f'{who} was fitted robustly, with method="t".'
        yield _Suspect("method", text, _with_method("t"), seen=False)


def _with_pca(count: int | None, *, scaled: bool = False) -> Callable[[Job], Job]:
    def change(job: Job) -> Job:
        options = {key: value for key, value in job.options.items() if not key.startswith("pca")}
        if count is not None:
            options |= {"pca": count, "pca_scale": scaled}
        return replace(job, options=options)

    return change


def _of_the_components(departure: Departure) -> Iterator[_Suspect]:
    """Causes that lie in a PCA before the fit."""
    who, job = departure.who, departure.job
    ours = len(departure.base.get("components", ()))
    theirs = len(departure.other.get("components", ()))
    if not theirs:
        if ours:
            text = f"{who} was fitted to the predictors, and not to their principal components."
            yield _Suspect("components", text, _with_pca(None))
        return
    is_scaled = job is not None and bool(job.options.get("pca_scale"))
    kept = f"{who} keeps {plural(theirs, 'principal component')}"
    if theirs != ours:
        text = f"{kept}, not {ours or 'none'}."
        yield _Suspect("components", text, _with_pca(theirs, scaled=is_scaled))
    text = f"{kept} of predictors that are {'not scaled' if is_scaled else 'scaled to variance 1'}."
    yield _Suspect("components", text, _with_pca(theirs, scaled=not is_scaled), seen=False)


def _missing_rows(job: Job, counts: Array, means: Array, sd: Array) -> Array | None:
    """The one or two rows of each class without which these counts and means result."""
    missing = []
    for code, (count, mean) in enumerate(zip(counts, means, strict=True)):
        rows = np.flatnonzero(job.codes == code)
        extra = len(rows) - int(count)
        if not 0 <= extra <= 2 or len(rows) ** extra * len(mean) > _MOST_PAIRS:
            return None
        residuals = (job.x[rows] - mean) / np.where(sd > 0, sd, 1)
        subsets = np.array(list(combinations(range(len(rows)), extra)), dtype=int)
        gaps = np.abs(residuals[subsets].sum(axis=1) - residuals.sum(axis=0)).max(axis=1)
        if gaps.min() > 1e-6:
            return None
        missing.append(rows[subsets[gaps.argmin()]])
    return np.concatenate(missing)


def _other_rows(departure: Departure, means: Array, sd: Array) -> _Suspect:
    job = departure.job
    counts = departure.other["counts"].loc[departure.base["means"].index].to_numpy()[:, 0]
    ours = departure.base["counts"].sum().item()
    text = f"{departure.who} used {counts.sum():,.0f} rows, not {ours:,.0f}."
    if job and job.weights is not None and np.array_equal(np.bincount(job.codes), counts):
        text += " It counted each row once, since MASS ignores weights=."
        return _Suspect("weights", text, lambda job: replace(job, weights=None))
    text += " Look for a subset, or for rows dropped for a missing value in another column."
    lost = _missing_rows(job, counts, means, sd) if job and job.weights is None else None
    if job is None or lost is None:
        return _Suspect("rows", text)
    kept = np.delete(np.arange(len(job.codes)), lost)
    return _Suspect(
        "rows",
        f"{text} It lacks training row {listing(np.sort(lost) + 1)}, counting from 1.",
        lambda job: replace(job, x=job.x[kept], codes=job.codes[kept], rows=job.scored),
    )


def _other_values(departure: Departure, ours: Array, theirs: Array, sd: Array) -> _Suspect:
    agrees = _close(ours, theirs, sd).all(axis=0)
    names = departure.base["means"].columns[~agrees]
    ratio = np.abs(theirs).sum(axis=0) / np.maximum(np.abs(ours).sum(axis=0), 1e-300)
    ratio = np.where(agrees, 1, ratio)
    text = f"The data differ in column {listing(names)}"
    if _close(ours * ratio, theirs, sd * ratio).all():
        factors = ", ".join(f"{factor:.6g}" for factor in ratio[~agrees])
        text += f". {departure.who} has it in other units, multiplied by {factors}."
        return _Suspect("units", text, lambda job: replace(job, x=job.x * ratio, rows=job.scored))
    text += ": the class means disagree. Look for other rows, rounding or an edit."
    if any("scale(" in name or "poly(" in name for name in names):
        text += " R computes scale() and poly() before it takes a subset."
    return _Suspect("data", text)


def _other_priors(departure: Departure, *, same_rows: bool) -> Iterator[_Suspect]:
    classes = departure.base["means"].index
    other = departure.other
    ours = departure.base["prior"].to_numpy()[:, 0]
    theirs = other["prior"].loc[classes].to_numpy()[:, 0]
    shares = other["counts"] / other["counts"].sum() if "counts" in other else other["prior"]
    # Other rows give other class shares, which is no second cause.
    if np.allclose(ours, theirs, 0, 1e-12) or (
        not same_rows and np.allclose(shares, other["prior"])
    ):
        return
    values = ", ".join(f"{prior:.6g}" for prior in theirs)
    text = f"{departure.who} has priors {values} for {listing(classes)}."
    if np.allclose(np.sort(ours), np.sort(theirs)) and not np.allclose(ours, theirs):
        text += " They are in another order: MASS takes priors by position, even named ones."
    yield _Suspect("priors", text, lambda job: replace(job, prior=theirs / theirs.sum()))


def _of_the_data(departure: Departure) -> Iterator[_Suspect]:
    """Causes that show in the counts, priors or means."""
    base, other, who = departure.base, departure.other, departure.who
    classes, names = base["means"].index, base["means"].columns
    ours = base["means"].to_numpy()
    theirs = other["means"].loc[classes, names].to_numpy()
    sd = departure.sd[names].to_numpy()
    order = _permutation(ours, theirs, sd)
    if order is not None:

        def reordered(job: Job) -> Job:
            prior = None if job.prior is None else job.prior[order]
            return replace(job, codes=np.argsort(order)[job.codes], prior=prior)

        text = (
            f"{who} has the classes in another order: its {listing(classes)} are "
            f"{listing(classes[order])} here."
        )
        yield _Suspect("class order", text, reordered)
        return
    has_counts = "counts" in base and "counts" in other
    same_rows = not has_counts or bool(base["counts"].eq(other["counts"]).all().item())
    columns = _permutation(ours.T, theirs.T, sd.min())
    if columns is not None:
        text = (
            f"{who} has the columns in another order: its {listing(names)} are "
            f"{listing(names[columns])} here."
        )
        yield _Suspect(
            "column order", text, lambda job: replace(job, x=job.x[:, columns], rows=job.scored)
        )
    elif not same_rows:
        yield _other_rows(departure, theirs, sd)
    elif not _close(ours, theirs, sd).all():
        yield _other_values(departure, ours, theirs, sd)
    yield from _other_priors(departure, same_rows=same_rows)


def _other_coding(departure: Departure) -> _Suspect:
    ours, theirs = departure.base["means"].columns, departure.other["means"].columns
    only = {"has": theirs.difference(ours), "lacks": ours.difference(theirs)}
    phrase = " and ".join(f"{verb} {listing(names)}" for verb, names in only.items() if len(names))
    text = f"{departure.who} {phrase}: other terms, other contrasts, or another reference level."
    job, predictors = departure.job, departure.predictors
    if job is None or predictors is None or job.rows is not None:
        return _Suspect("coding", text)
    x, names = predictors.to_numpy(), tuple(predictors.columns)
    return _Suspect("coding", text, lambda job: replace(job, x=x, names=names))


def _of_the_means(departure: Departure) -> list[_Suspect]:
    base, other, who = departure.base, departure.other, departure.who
    ours, theirs = base["means"], other["means"]
    if set(ours.index) != set(theirs.index):
        return [
            _Suspect(
                "classes", f"{who} has classes {listing(theirs.index)}, not {listing(ours.index)}."
            )
        ]
    if set(ours.columns) != set(theirs.columns):
        return [_other_coding(departure)]
    suspects = list(_of_the_data(departure))
    if suspects or "svd" not in base or "svd" not in other or len(base["svd"]) == len(other["svd"]):
        return suspects
    text = (
        f"{who} has {len(other['svd'])} axes, not {len(base['svd'])}. MASS drops an axis whose "
        "singular value is below tol times the first, and its posteriors then ignore it."
    )
    return [_Suspect("axes", text)]


def diagnose(
    departure: Departure,
    check: Callable[[Answers], dict[str, Check]],
    run_in_r: Callable[[Job], Answers] | None = None,
) -> list[Cause]:
    """The causes that a rerun confirms, or else those whose symptoms show.

    `check` compares a rerun with the answers that it should reproduce.
    """
    in_means = _of_the_means(departure)
    in_spread = [*_of_the_components(departure), *_of_the_spread(departure)]
    changes = [suspect for suspect in in_means if suspect.change]
    trials = [[suspect] for suspect in (*changes, *in_spread)]
    if len(changes) > 1:
        trials.append(changes)
    if changes:
        trials += [[*changes, suspect] for suspect in in_spread]
    if departure.job is not None:
        for trial in trials:
            outcome = _rerun(departure.job, trial, check, run_in_r)
            if outcome is not None:
                return [Cause(each.name, each.text, True, outcome) for each in trial]
    outcome = (
        "No rerun confirmed this." if departure.job else "There are no training rows for a rerun."
    )
    likely = [suspect for suspect in (*in_means, *in_spread) if suspect.seen]
    return [Cause(each.name, each.text, False, outcome) for each in likely]


def _rerun(
    job: Job,
    trial: list[_Suspect],
    check: Callable[[Answers], dict[str, Check]],
    run_in_r: Callable[[Job], Answers] | None,
) -> str | None:
    """What a rerun with these changes showed, if it reproduces the other side."""
    job = replace(job, loo=False, tables=False)
    for suspect in trial:
        assert suspect.change is not None
        job = suspect.change(job)
    is_in_r = run_in_r is not None and all(suspect.r_can for suspect in trial)
    try:
        checks = check(run_in_r(job) if run_in_r and is_in_r else in_python(job))
    except LDAStatsError:  # no such fit exists, so it is not the cause
        return None
    if failures(checks):
        return None
    change = "this one change" if len(trial) == 1 else "these changes together"
    return (
        f"{'MASS' if is_in_r else 'ldastats'} was rerun with {change}. All {len(checks)} "
        "quantities "
        f"then agree, and the largest error left is {worst_error(checks):.1e}."
    )
