"""A fit described by plain values, and its answers from ldastats."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import collected_warnings
from ldastats.models import LDA, QDA, LDAResults

# Each quantity of `tolerances.QUANTITIES` that one side gave, with text labels. "log_odds" holds
# log posteriors, which the comparison differences.
Answers: TypeAlias = dict[str, pd.DataFrame]
NO_CLASS = "(none)"


@dataclass(frozen=True)
class Job:
    """Training rows and settings. `rule` is for `predict`, on `rows` or else on `x`."""

    model: str
    classes: tuple[str, ...]
    names: tuple[str, ...]
    x: Array
    codes: Array
    weights: Array | None = None
    prior: Array | None = None
    options: dict[str, Any] = field(default_factory=dict)
    rule: dict[str, Any] = field(default_factory=dict)
    rows: Array | None = None
    loo: bool = False

    @property
    def method(self) -> str:
        return str(self.options.get("method", "moment"))

    @property
    def scored(self) -> Array:
        return self.x if self.rows is None else self.rows


def texts(labels: Any) -> tuple[str, ...]:
    return tuple(map(str, labels))


def table(values: Any, rows: Any = None, columns: Any = ("",)) -> pd.DataFrame:
    """One quantity. With no `rows` it has a row for each row of data."""
    values = np.asarray(values)
    index = None if rows is None else pd.Index(texts(rows), dtype=object)
    values = values[:, None] if values.ndim == 1 else values
    return pd.DataFrame(values, index, pd.Index(texts(columns), dtype=object))


def decided(labels: Any) -> pd.DataFrame:
    """Predicted classes as text."""
    codes, found = pd.factorize(pd.Series(labels))
    return table(np.array([*texts(found), NO_CLASS], dtype=object)[codes])


def axis_names(count: int) -> list[str]:
    return [f"LD{at + 1}" for at in range(count)]


def class_terms(classes: Any, names: Any) -> list[str]:
    return [f"{label}: {name}" for label in classes for name in names]


def coefficients(values: Array, names: Any, classes: Any) -> pd.DataFrame:
    """Log-odds from class scores' coefficients, against a class that does not depend on order."""
    labels = texts(classes)
    base = min(np.flatnonzero(np.isfinite(values[0])), key=labels.__getitem__)
    return table(values - values[:, [base]], ["const", *names], labels)


def answers_of(res: Any, exog: Any, rule: dict[str, Any], loo: bool, rows: bool = True) -> Answers:
    """What a user of these results would see, all through the public interface."""
    classes, names = res.classes, res.means.columns
    found = {
        "counts": table(res.counts, classes),
        "prior": table(res.prior, classes),
        "means": table(res.means, classes, names),
    }
    linear = isinstance(res, LDAResults)
    if linear:
        found["scaling"] = table(res.scaling, names, res.scaling.columns)
        found["svd"] = table(res.svd, res.svd.index)
        base = list(classes).index(res.baseline)
        params = np.insert(res.params.to_numpy(), base, 0, axis=1)
        if not res.prior.iloc[base]:  # against an impossible class every intercept is infinite
            params = res.classification_functions.to_numpy()
        found["params"] = coefficients(params, names, classes)
    else:
        found["covariances"] = table(res.covariances, class_terms(classes, names), names)
        found["ldet"] = table(res.ldet, classes)
    if rows:
        found["posterior"] = table(res.predict(exog, **rule), None, classes)
        found["log_odds"] = table(res.predict(exog, "log_posterior", **rule), None, classes)
        found["class"] = decided(res.predict(exog, "class", **rule))
    if rows and linear:
        scores = res.predict(exog, "scores", **rule)
        found["scores"] = table(scores, None, scores.columns)
    if loo:
        left = res.loo()
        found["loo_posterior"] = table(left.posterior, None, classes)
        found["loo_class"] = decided(left.predicted)
    return found


def in_python(job: Job) -> Answers:
    """Rerun a job in ldastats. The original fit has already given any warnings."""
    with collected_warnings():
        y = pd.Categorical.from_codes(job.codes, job.classes)
        x = pd.DataFrame(job.x, columns=job.names)
        model = (LDA if job.model == "lda" else QDA)(
            y, x, prior=job.prior, freq_weights=job.weights
        )
        return answers_of(model.fit(**job.options), job.rows, job.rule, job.loo)
