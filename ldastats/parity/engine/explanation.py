"""Explaining a failure: which kind of cause to look for, given what is known of each side."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ldastats.exceptions import LDAStatsError
from ldastats.parity.engine.answers import Answers
from ldastats.parity.engine.causes import Cause
from ldastats.parity.engine.causes_of_fits import Departure, diagnose
from ldastats.parity.engine.comparison import Check, Yardstick, failures
from ldastats.parity.engine.job import Job, in_python
from ldastats.parity.engine.sides import Reference, Subject

_PYTHON = "The Python model"
_R = "The R model"
_ROBUST = {"t", "mve"}


def causes_of_parameters(
    subject: Subject,
    ours: Answers,
    reference: Reference,
    yardstick: Yardstick,
    run_in_r: Callable[[Job], Answers] | None,
) -> list[Cause]:
    """Why two Gaussian fits differ. `run_in_r` is there if the reference is a refit.

    The job is a plain fit to the training rows. Each side that is not that fit is explained by a
    change to it, and so a cause is confirmed only against the side that it is said of.
    """
    if "Shrinkage" in subject.settings:
        text = (
            f"The Python model is regularised ({subject.settings['Shrinkage']}), and MASS is not."
        )
        return [Cause("shrinkage", text, False, "MASS cannot be rerun with it.")]
    theirs = reference.answers
    job = subject.training.job if subject.training else None
    policy = yardstick.policy

    def against(target: Answers) -> Callable[[Answers], dict[str, Check]]:
        # scikit-learn's axes come without their sizes, so ours are turned onto the rerun's.
        if "svd" in target:
            return lambda rerun: yardstick.compare(policy.applied(rerun), target)
        return lambda rerun: yardstick.compare(target, policy.applied(rerun))

    plain: Answers | None = theirs if run_in_r else None
    if job is not None and plain is None:
        with suppress(LDAStatsError):
            plain = in_python(replace(job, loo=False))
    if plain is None:
        departure = Departure(ours, theirs, _R, None, subject.sd)
        return _with_robust(diagnose(departure, against(theirs)), subject, reference)
    causes = []
    if failures(against(ours)(plain)):
        departure = Departure(plain, ours, _PYTHON, job, subject.sd)
        causes += diagnose(departure, against(ours), run_in_r)
    is_python_explained = all(cause.confirmed for cause in causes)
    if run_in_r is None and failures(against(theirs)(plain)) and is_python_explained:
        departure = Departure(plain, theirs, _R, job, subject.sd, reference.predictors)
        causes += diagnose(departure, against(theirs))
    # A departure from the plain fit that both sides share is no reason why they differ.
    described = [
        (cause.cause, cause.text.removeprefix(_PYTHON).removeprefix(_R)) for cause in causes
    ]
    causes = [
        cause for cause, what in zip(causes, described, strict=True) if described.count(what) == 1
    ]
    return causes if run_in_r else _with_robust(causes, subject, reference)


def _with_robust(causes: list[Cause], subject: Subject, reference: Reference) -> list[Cause]:
    """A robust fit moves the means, so failing a confirmed cause it is likelier than an edit."""
    ours = subject.settings.get("Method", "")
    theirs = reference.settings.get("Method", "")
    if any(cause.confirmed for cause in causes) or not {ours, theirs} & _ROBUST:
        return causes
    text = (
        f"The method is {ours} in Python and {theirs} in R. A robust fit depends on its nu, or on "
        "subsets drawn at random."
    )
    others = [cause for cause in causes if cause.cause != "data"]
    return [Cause("method", text, False, "No rerun confirmed this."), *others]
