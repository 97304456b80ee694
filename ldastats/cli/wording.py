"""The library's notes, with their options spelt as flags."""

import re
import shlex
from collections.abc import Mapping

from ldastats.cli.flags import flag_of
from ldastats.exceptions import Note, Option

# An option's flag is its own name, but for these. None marks one that has no flag.
_OTHER_FLAGS = {
    "check_totals": "--no-check-totals",
    "costs": "--cost",
    "direction": "--stepwise",
    "endog": "--response",
    "exog": "FILE",
    "folds": "--kfold",
    "freq_weights": "--weights",
    "n_jobs": "--jobs",
    "name": "--example",
    "probe": "--no-probe",
    "resamples": "--bootstrap",
    **dict.fromkeys(("alpha", "axes", "basis", "classes", "colors", "context", "kind", "level")),
    **dict.fromkeys(("permutation", "sample_weight", "start", "subset")),
    **dict.fromkeys(("arrows", "bins", "confidence", "degenerate", "most", "variable_labels")),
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
    flag = _OTHER_FLAGS.get(option.name, flag_of(option.name))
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
