"""The library's notes, with their options spelt as flags."""

import re
import shlex
from collections.abc import Mapping

from ldastats.exceptions import Note, Option

_FLAGS = {
    "abstain": "--abstain",
    "baseline": "--baseline",
    "bootstrap": "--bootstrap",
    "categorical": "--categorical",
    "check_totals": "--no-check-totals",
    "chunk_rows": "--chunk-rows",
    "contrasts": "--contrasts",
    "costs": "--cost",
    "cov_type": "--cov-type",
    "digits": "--digits",
    "dimen": "--dimen",
    "direction": "--stepwise",
    "endog": "--response",
    "enter": "--enter",
    "exclude": "--exclude",
    "exog": "FILE",
    "f_enter": "--f-enter",
    "f_remove": "--f-remove",
    "folds": "--kfold",
    "freq_weights": "--weights",
    "groups": "--groups",
    "include": "--include",
    "include_rows": "--include-rows",
    "kfold": "--kfold",
    "labels": "--labels",
    "max_steps": "--max-steps",
    "max_updates": "--max-updates",
    "maxiter": "--maxiter",
    "measure": "--measure",
    "method": "--method",
    "min_typicality": "--min-typicality",
    "missing": "--missing",
    "model": "--model",
    "n_jobs": "--jobs",
    "na": "--na",
    "name": "--example",
    "not_na": "--not-na",
    "notes": "--notes",
    "nu": "--nu",
    "numeric": "--numeric",
    "pca": "--pca",
    "pca_scale": "--pca-scale",
    "permutations": "--permutations",
    "pooling": "--pooling",
    "positive": "--positive",
    "predictors": "--predictors",
    "prior": "--prior",
    "probe": "--no-probe",
    "r_model": "--r-model",
    "r_object": "--r-object",
    "r_predict": "--r-predict",
    "recorded": "--recorded",
    "recording": "--recording",
    "rename": "--rename",
    "repeats": "--repeats",
    "resamples": "--bootstrap",
    "seed": "--seed",
    "shrinkage": "--shrinkage",
    "stay": "--stay",
    "threshold": "--threshold",
    "timeout": "--timeout",
    "title": "--title",
    "tol": "--tol",
    "tolerances": "--tolerances",
    "trusted": "--trusted",
    "valid": "--valid",
    "which": "--which",
}

# In Python these are methods, classes or kinds of data. Their advice names that, and the flag
# takes its place.
_IN_PLACE_OF_ADVICE = ("bootstrap", "chunk_rows", "kfold", "model", "permutations")

# What to type where Python calls a method that has a default.
_USUAL_VALUES = {"bootstrap": 200, "kfold": 10, "permutations": 999}

_NEGATIVE_NUMBER = re.compile(r"-\d*\.?\d+")


def with_flags(message: str) -> str:
    """Word a note for the command line. Plain text stays as it is."""
    return message.worded(as_flag) if isinstance(message, Note) else message


def as_flag(option: Option) -> str:
    """An option as it is typed. One that has no flag keeps its Python wording."""
    flag = _FLAGS.get(option.name)
    if flag is None:
        return str(option)
    value = option.value
    if value is None and option.advice:
        value = _USUAL_VALUES.get(option.name)
    if isinstance(value, Mapping):
        flag = _followed_by(flag, [f"{key}={each}" for key, each in value.items()])
    elif value is not None and not isinstance(value, bool):
        flag = _followed_by(flag, [str(value)])
    if option.advice and option.name not in _IN_PLACE_OF_ADVICE:
        return f"{option.advice} with {flag}"
    return flag


def _followed_by(flag: str, words: list[str]) -> str:
    """A flag and its words, quoted for a shell. A word that looks like a flag is joined to it."""
    if any(word.startswith("-") and not _NEGATIVE_NUMBER.fullmatch(word) for word in words):
        return " ".join(f"{flag}={shlex.quote(word)}" for word in words)
    return shlex.join([flag, *words])
