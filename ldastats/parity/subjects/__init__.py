"""Whatever can be audited, each made into a `Subject`."""

from dataclasses import replace

import pandas as pd

from ldastats.exceptions import InputError
from ldastats.models import Results
from ldastats.parity.engine.constants import constants_in
from ldastats.parity.engine.promises import check_rows
from ldastats.parity.engine.sides import Subject
from ldastats.parity.subjects.estimators import of_estimator
from ldastats.parity.subjects.plain import of_function, of_scores
from ldastats.parity.subjects.request import AuditRequest, Scorer
from ldastats.parity.subjects.results import of_results

__all__ = ["AuditRequest", "Scorer", "subject_of"]


def subject_of(scorer: Scorer, request: AuditRequest) -> Subject:
    """The subject of an audit, from whatever the user deploys."""
    subject = _of_its_kind(scorer, request)
    if subject.rows is not None:
        check_rows(request.promises, subject.rows)
    return (
        replace(subject, code=scorer, constants=constants_in(scorer))
        if subject.can_run
        else subject
    )


def _of_its_kind(scorer: Scorer, request: AuditRequest) -> Subject:
    if isinstance(scorer, Results):
        return of_results(scorer, request)
    if isinstance(scorer, pd.DataFrame | pd.Series):
        return of_scores(scorer, request)
    # An unfitted model of ours has a `predict` that only says so.
    can_predict = hasattr(scorer, "predict_proba") or hasattr(scorer, "predict")
    if can_predict and not hasattr(scorer, "from_formula") and not isinstance(scorer, type):
        return of_estimator(scorer, request)
    if callable(scorer) and not isinstance(scorer, type):
        return of_function(scorer, request)
    raise InputError(
        f"An audit cannot run this {type(scorer).__name__}.",
        "Give the results of .fit(), a fitted estimator or Pipeline, a function of a DataFrame, "
        "or a DataFrame or Series of scores.",
    )
