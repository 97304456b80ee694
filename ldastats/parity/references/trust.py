"""Whether a file from R is plain data, or holds code that R could run on opening or using it."""

from collections.abc import Iterator
from pathlib import Path

from ldastats._data.formula.known import FUNCTIONS, SPELLINGS
from ldastats.exceptions import InputError, Option
from ldastats.parity.references.r_objects import RValue, read_objects

_FUNCTION_TYPES = ("CLO", "BCODE", "BUILTIN", "SPECIAL")
# These predict by running functions and expressions that they carry.
_MODELS_WITH_CODE = ("train", "workflow", "model_fit", "Learner", "glm")
# These keep the call that made them only to print it.
_ONLY_PRINTING_THEIR_CALL = (("lda",), ("qda",), ("multinom", "nnet"), ("prcomp",), ("princomp",))
_CONTRASTS = ("sum", "helmert", "poly", "treatment", "SAS")
# Beside those of our own formulas. None of them takes a function, or touches anything outside R.
_HARMLESS_IN_R = (
    *("(", "$", "[", "[[", "::", "&&", "||", "cbind", "offset", "interaction", "is.na", "xor"),
    *("as.character", "as.Date", "as.double", "as.integer", "as.logical", "as.matrix", "difftime"),
    *("acosh", "asinh", "atan2", "atanh", "cosh", "sinh", "lgamma", "plogis", "qlogis", "qnorm"),
    *("max", "mean", "median", "min", "quantile", "rank", "sd", "signif", "sum", "var"),
    *("nchar", "paste", "paste0", "substr", "tolower", "toupper", "trimws", "droplevels"),
)
_KNOWN = {*FUNCTIONS, *SPELLINGS, *_HARMLESS_IN_R}


def check_is_plain_data(path: str) -> None:
    """Refuse a file that is not known to be free of code. R has not opened it, and will not."""
    try:
        reason = next(_code_in(read_objects(path)), None)
    except Exception:  # rdata raises many kinds of error for what it does not know
        reason = "cannot be read as plain data: it holds code, or is no whole .rds or .RData file"
    if reason is not None:
        raise InputError(
            f"{Path(path).name} {reason}. R would run a file's code, as Python runs a pickle's.",
            ("If it comes from someone you trust, pass ", Option("trusted", True), "."),
        )


def _code_in(contents: RValue) -> Iterator[str]:
    """Each piece of code in a file, as the rest of a sentence about that file."""
    waiting = [contents]
    seen = set()
    while waiting:
        value = waiting.pop()
        if id(value.stored) in seen:
            continue
        seen.add(id(value.stored))
        classes = value.attribute("class").texts() or ()
        if value.inherits(*_MODELS_WITH_CODE):
            yield f"holds a model of class {classes[0]!r}, which carries R code of its own"
        if value.type in _FUNCTION_TYPES:
            yield "holds an R function"
        for name in _functions_named_by(value):
            if name not in _KNOWN:
                yield f"holds R code that calls {name}(), which is not a known function"
        parts = value.parts()
        if classes in _ONLY_PRINTING_THEIR_CALL and value["call"].type == "LANG":
            parts = [part for part in parts if part.stored is not value["call"].stored]
        waiting += parts


def _functions_named_by(value: RValue) -> Iterator[str]:
    """The function of a call, and any that R would look up by name to code a factor."""
    if value.type == "LANG":
        function = value.function_name()
        yield function
        for key, argument in value.items()[2:] if function == "C" else ():
            name = "".join(argument.texts() or argument.symbol())
            if name and key != "object":
                yield f"contr.{name}" if name in _CONTRASTS else name
    by_factor = [contrasts for _, contrasts in value["contrasts"].items()]
    for contrasts in (value.attribute("contrasts"), *by_factor):
        yield from contrasts.texts() or ()
