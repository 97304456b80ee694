"""The reference that R makes by fitting the subject's own training rows again."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats._data.design import Design
from ldastats._data.formula.tree import is_recoded_column
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.parity.engine.answers import Answers, axis_names, coefficients, decided, table
from ldastats.parity.engine.comparison import FAIL, Yardstick
from ldastats.parity.engine.domain import ColumnHint
from ldastats.parity.engine.job import Job, without_mckeon
from ldastats.parity.engine.sides import Reference, Subject
from ldastats.parity.engine.tolerances import limits
from ldastats.parity.r.session import SESSION, RRefused, RTimedOut, Timeout, explain
from ldastats.parity.references.design import RDesign, design_for_r
from ldastats.parity.references.replies import Reply, mass_parameters_in, predictions_in
from ldastats.parity.subjects.results import divisor_text, pca_text

_MOST_BRUTE_FORCE_REFITS = 500
_TESTS = ("Wilks' lambda", "Pillai's trace", "Hotelling-Lawley trace", "Roy's greatest root")


@dataclass(frozen=True)
class _KeptFit:
    """Scores more rows with a fit that R has kept. Python makes their predictors."""

    token: str
    design: Design
    names: tuple[str, ...]
    classes: tuple[str, ...]
    timeout: Timeout

    def __call__(self, rows: pd.DataFrame) -> Answers:
        design = self.design
        x = design.matrix(design.frame(rows))[:]
        in_r_order = x[:, pd.Index(design.names).get_indexer(self.names)]
        finite = np.where(np.isfinite(in_r_order), in_r_order, np.nan)
        reply, _ = SESSION.call("score_kept", self.timeout, token=self.token, x=finite)
        return predictions_in(reply, {label: label for label in self.classes})


def _tables_in(reply: Reply, classes: Sequence[str], names: Sequence[str]) -> Answers:
    axes = axis_names(len(reply["correlations"]), "Can")
    sizes = np.column_stack([reply["eigenvalues"], reply["correlations"]])
    answers = {
        "canonical": table(sizes, axes, ["eigenvalue", "r"]),
        "centroids": table(reply["centroids"], classes, axes),
        "univariate": table(reply["univariate"], names, ["F"]),
        **{name: table(reply[name], names, axes) for name in ("raw", "standardized", "structure")},
    }
    if "multivariate" in reply:
        tests = table(reply["multivariate"], _TESTS, ["value", "F", "df1", "df2"])
        answers["multivariate"] = without_mckeon(tests)
    return answers


def _call_r(
    job: Job, design: RDesign | None, token: str, timeout: Timeout, again: Sequence[int]
) -> tuple[Reply, list[str]]:
    data = {
        "token": token,
        "model": job.model,
        "labels": job.classes,
        "codes": design.codes if design else job.codes + 1.0,
        "x": None if design else job.x,
        "design": design.payload if design else None,
        "weights": job.weights,
        "rows": job.rows,
    }
    if not job.is_for_mass:
        return SESSION.call("refit_linear", timeout, **data, code=job.code or None, prior=job.prior)
    taken = ("nu", "tol") if job.model == "lda" else ("nu",)
    options = {"method": job.method} | {
        key: job.options[key] for key in taken if key in job.options
    }
    pca = None
    if job.has_pca:
        pca = {"keep": job.options["pca"], "scale": job.options["pca_scale"]}
    return SESSION.call(
        "refit_mass",
        timeout,
        **data,
        prior=job.prior,
        options=options,
        seed=job.options.get("seed", 0),
        rule=job.rule,
        loo=job.loo,
        again=np.add(again, 1) if len(again) else [],
        tables=job.tables,
        pca=pca,
    )


def run_job(
    job: Job,
    timeout: Timeout,
    r_design: RDesign | None = None,
    design: Design | None = None,
    again: Sequence[int] = (),
) -> Reference:
    """Run a job in R. With `again`, also refit without each of those rows."""
    token = secrets.token_hex(8)
    reply, warnings = _call_r(job, r_design, token, timeout, again)
    classes = reply["classes"]
    names = job.names
    if r_design is not None:
        names = tuple(
            r_design.names.get(frozenset(name.split(":")), name) for name in reply["names"]
        )
    answers = predictions_in(reply, {label: label for label in classes})
    if job.is_for_mass:
        answers |= mass_parameters_in(reply, classes, names)
    else:
        answers["counts"] = table(reply["counts"], classes)
        answers["params"] = coefficients(reply["coefficients"], names, classes)
    if "tables" in reply:
        answers |= _tables_in(reply["tables"], classes, names)
    refits = {}
    if len(again):
        posterior = answers["loo_posterior"].copy()
        posterior.iloc[list(again)] = reply["refits"]
        best = posterior.fillna(0).idxmax(axis=1).where(posterior.notna().all(axis=1))
        refits = {"loo_posterior": posterior, "loo_class": decided(best)}
    can_score = design is not None and set(names) == set(design.names)
    return Reference(
        answers=answers,
        refits=refits,
        warnings=tuple(warnings),
        code=(*(r_design.legend if r_design else ()), *reply["code"]),
        classes=classes,
        score=_KeptFit(token, design, names, classes, timeout) if design and can_score else None,
    )


def _disputed_rows(subject: Subject, reference: Reference) -> list[int]:
    """The rows whose leave-one-out posteriors differ, which brute force in R can settle."""
    name = "loo_posterior"
    if name not in subject.parameters or name not in reference.answers:
        return []
    ours, theirs = subject.parameters[name], reference.answers[name]
    check = Yardstick(subject.sd, limits(subject.condition)).compare({name: ours}, {name: theirs})[
        name
    ]
    if check.status != FAIL or not check.values:
        return []
    rows = np.flatnonzero(~((ours - theirs).abs() <= check.limit).all(axis=1))
    return rows.tolist() if len(rows) <= _MOST_BRUTE_FORCE_REFITS else []


def function_in_r(job: Job) -> str:
    """The R function that fits a job."""
    if job.is_for_mass:
        return f"MASS::{job.model}"
    if job.code:
        return job.model
    if job.model == "least squares":
        return "lm"
    return "glm" if len(job.classes) == 2 else "nnet::multinom"


def _settings(subject: Subject, job: Job, builds_design: bool) -> dict[str, str]:
    settings = {
        "Model": function_in_r(job),
        "Missing rows": "dropped" if builds_design else "none sent",
    }
    if not job.is_for_mass:
        return settings | {"Ties": "first class"}
    if job.has_pca:
        settings["PCA"] = pca_text(job.options)
    return settings | {
        "Method": job.method,
        "Divisor": divisor_text(job.model, job.method),
        "Priors": "class shares" if job.prior is None else "given",
        "tol": f"{job.options.get('tol', 1e-4):g}" if job.model == "lda" else "none",
        "Ties": "random within 1e-5",
    }


def check_refittable(subject: Subject) -> None:
    """Refuse a subject that is no model which R could fit."""
    if subject.model is None:
        raise InputError(
            f"R has no counterpart of {subject.title} that it could fit.",
            ("Pass the R model to compare it with as ", Option("r_model"), "."),
        )
    if subject.rows is None and subject.results is None:
        raise InputError(
            "This estimator holds no rows.",
            ("Pass its training data as ", Option("endog"), " and ", Option("exog"), "."),
        )


def why_no_training(subject: Subject) -> str:
    """The problem of a subject that has no training rows."""
    if subject.results is not None and not subject.is_a_fit:
        return Note(("This model was read from R: audit it with ", Option("r_model"), "."))
    return Note(
        "This model holds no training rows for R to refit.",
        (
            "Pass them as ",
            Option("endog"),
            " and ",
            Option("exog"),
            ", or pass ",
            Option("r_model"),
            ".",
        ),
    )


def refit(subject: Subject, timeout: Timeout) -> Reference:
    """R's fit. Where leave-one-out differs, it also has brute-force refits of those rows."""
    training, design = subject.training, subject.design
    if training is None or design is None:
        return Reference(problem=why_no_training(subject))
    job = training.job
    r_design, who_built = design_for_r(design, training)
    notes = [who_built]
    if job.weights is not None and job.is_for_mass:
        notes.append("MASS ignores weights=, so R was given each row as often as its weight.")
    reference = Reference(problem=training.obstacle)
    if not training.obstacle:
        try:
            reference = run_job(job, timeout, r_design, design)
            # After PCA, R's leave-one-out is brute force already.
            again = [] if job.has_pca else _disputed_rows(subject, reference)
            if again:
                reference = run_job(job, timeout, r_design, design, again)
        except UnavailableError as error:
            reference = Reference(
                problem=explain(error),
                refused=isinstance(error, RRefused),
                timed_out=isinstance(error, RTimedOut),
            )
    function = function_in_r(job)
    return replace(
        reference,
        title=f"prcomp and {function}" if job.has_pca else function,
        inputs={name: ColumnHint(_levels_of(design, name)) for name in design.inputs},
        iterative="multinom, to convergence" if function == "nnet::multinom" else "",
        settings=_settings(subject, job, r_design is not None),
        notes=tuple(notes),
    )


def _levels_of(design: Design, name: str) -> tuple[str, ...]:
    """A column's levels, if some variable only declares it a factor."""
    for variable in design.variables:
        if (
            variable.inputs == (name,)
            and variable.levels
            and is_recoded_column(variable.expression)
        ):
            return tuple(map(str, variable.levels))
    return ()
