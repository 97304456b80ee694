"""The library's notes, with their options spelt as flags."""

from ldastats.exceptions import Note, Option

_FLAGS = {
    "abstain": "--abstain",
    "baseline": "--baseline",
    "bootstrap": "--bootstrap",
    "categorical": "--categorical",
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
    "n_jobs": "--jobs",
    "na": "--na",
    "name": "--example",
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
    "which": "--which",
}

# In Python these are methods, and their advice is the call, which the flag replaces.
_METHODS = ("bootstrap", "kfold", "permutations")


def with_flags(message: str) -> str:
    """Word a note for the command line. Plain text stays as it is."""
    return message.worded(as_flag) if isinstance(message, Note) else message


def as_flag(option: Option) -> str:
    """An option as it is typed. One that has no flag keeps its Python wording."""
    flag = _FLAGS.get(option.name)
    if flag is None:
        return str(option)
    if option.value is not None and option.value is not True:
        flag = f"{flag} {option.value}"
    if option.advice and option.name not in _METHODS:
        return f"{option.advice} with {flag}"
    return flag
