"""A fit described by plain values, and its answers from ldastats."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats import _registry
from ldastats._core.rows import Array
from ldastats._data.containers import TableLike
from ldastats._messages import collected_warnings
from ldastats.fitting.capabilities import need
from ldastats.models import Results
from ldastats.parity.engine.answers import Answers, class_terms, coefficients, decided, table

ModelName: TypeAlias = Literal["lda", "qda", "logit", "least squares"]
# The keyword arguments of a `fit` or a `predict`, which check them.
Options: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Training rows and settings. `rule` is for `predict`, on `rows` or else on `x`.

    `loo` asks for leave-one-out too, and `tables` for the canonical tables and tests. `code` is
    that of a counterpart that brings its own.
    """

    model: ModelName
    classes: tuple[str, ...]
    names: tuple[str, ...]
    x: Array
    codes: Array
    weights: Array | None = None
    prior: Array | None = None
    options: Options = field(default_factory=dict)
    rule: Options = field(default_factory=dict)
    rows: Array | None = None
    loo: bool = False
    tables: bool = False
    code: str = ""

    @property
    def method(self) -> str:
        """MASS's `method`."""
        return str(self.options.get("method", "moment"))

    @property
    def has_pca(self) -> bool:
        """Whether the model is fitted to principal components."""
        return "pca" in self.options

    @property
    def is_for_mass(self) -> bool:
        """Whether it is an LDA or a QDA."""
        return self.model in ("lda", "qda")

    @property
    def scored(self) -> Array:
        """The predictors of the rows that are scored."""
        return self.x if self.rows is None else self.rows


def parameters_of(results: Results) -> Answers:
    """What a user of these results would see of their parameters."""
    record = results.fit_record
    classes = results.classes
    names = list(record.training.names)
    answers = {"counts": table(results.counts, classes)}
    counterpart = results.counterpart()
    for name, values in counterpart.parameters().items() if counterpart else ():
        rows = class_terms(classes, names) if values.index.nlevels > 1 else values.index
        answers[name] = table(values, rows, getattr(values, "columns", ("",)))
    if "params" in answers:
        answers["params"] = coefficients(answers["params"].to_numpy(), names, classes)
    log_odds = record.capabilities.log_odds
    if log_odds is not None:
        # Against an impossible class every intercept would be infinite.
        base = log_odds.baseline if record.prior[log_odds.baseline] else int(record.prior.argmax())
        answers["params"] = coefficients(log_odds.coefficients(base), names, classes)
    return answers


def row_answers(results: Results, rows: TableLike | None, rule: Options) -> Answers:
    """What `predict` gives for these rows."""
    parts = results.fit_record.capabilities
    answers = {"class": decided(results.predict(rows, "class", **rule))}
    if parts.scoring.has_posteriors:
        for name, which in (("posterior", "posterior"), ("log_odds", "log_posterior")):
            answers[name] = table(results.predict(rows, which, **rule), None, results.classes)  # type: ignore[call-overload]
    if parts.axes is not None or not parts.scoring.has_posteriors:
        scores = results.predict(rows, "scores", **rule)
        answers["scores"] = table(scores, None, scores.columns)
    return answers


def leave_one_out_answers(results: Results) -> Answers:
    """What `loo` gives."""
    left_out = results.loo()
    return {
        "loo_posterior": table(left_out.posterior, None, results.classes),
        "loo_class": decided(left_out.predicted),
    }


def canonical_answers(results: Results) -> Answers:
    """The canonical tables and the tests, as far as R has the same definitions."""
    tables = need(results.fit_record.capabilities.canonical).tables
    frames = {
        "canonical": tables.correlations()[["eigenvalue", "r"]],
        "raw": tables.raw().iloc[1:],
        "standardized": tables.standardized("within"),
        "structure": tables.structure("within"),
        "centroids": tables.centroids(),
        "univariate": tables.univariate_tests()[["F"]],
        "multivariate": without_mckeon(tables.multivariate_tests()[["value", "F", "df1", "df2"]]),
    }
    return {name: table(frame, frame.index, frame.columns) for name, frame in frames.items()}


def without_mckeon(tests: pd.DataFrame) -> pd.DataFrame:
    """For the Hotelling-Lawley trace we give SAS's F, and R gives another: compare its value."""
    cells = tests.to_numpy(float, copy=True)
    cells[2, 1:] = np.nan
    return pd.DataFrame(cells, tests.index, tests.columns)


def in_python(job: Job) -> Answers:
    """Rerun an LDA's or a QDA's job in ldastats. The original fit has given any warnings."""
    with collected_warnings():
        labels = pd.Categorical.from_codes(job.codes, job.classes)
        predictors = pd.DataFrame(job.x, columns=job.names)
        kind = _registry.commands()[job.model].model_type
        model = kind(
            labels, predictors, prior=job.prior, freq_weights=job.weights, check_totals=False
        )
        results = model.fit(**job.options)
        answers = parameters_of(results) | row_answers(results, job.rows, job.rule)
        return answers | leave_one_out_answers(results) if job.loo else answers
