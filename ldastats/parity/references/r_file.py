"""A file in which R saved a model, and what R finds in it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ldastats._data.formula.known import FUNCTIONS, SPELLINGS
from ldastats._io.writing import PathLike
from ldastats.exceptions import InputError, Option
from ldastats.parity.r.session import SESSION, RRefused, Timeout
from ldastats.parity.references.r_objects import RValue, read_objects
from ldastats.parity.references.replies import Reply

# The R code marks a fault of the file itself with these, which are no part of its message.
_OF_THE_FILE = "[file] "
SEVERAL = "[several] "
_NONE = "[none] "
_FUNCTION = "[function] "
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


def hash_of(path: PathLike) -> str:
    """The SHA-256 of a file."""
    return sha256(Path(path).read_bytes()).hexdigest()


class NoKnownModel(InputError):
    """The file holds no model that is known here, or several."""


@dataclass(frozen=True)
class RFile:
    """An .rds or .RData file, and the name of the object in it that is meant, if one was given."""

    path: str
    sha256: str
    r_object: str | None = None

    @classmethod
    def at(cls, path: PathLike, r_object: str | None, *, trusted: bool) -> "RFile":
        """The file at a path. This is the only way to one, so R opens none that was not checked."""
        if not os.path.isfile(path):
            raise InputError(
                f"There is no file {os.fspath(path)}.", "Write it in R with saveRDS(fit, file)."
            )
        if trusted is not True:  # a text such as "false" gives no trust
            check_is_plain_data(os.fspath(path))
        return cls(os.path.abspath(path), hash_of(path), r_object)

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return Path(self.path).name

    @property
    def reading_code(self) -> str:
        """The R code that reads it, for a report."""
        is_workspace = Path(self.path).suffix.lower() in (".rdata", ".rda")
        return f"load({self.name!r})" if is_workspace else f"model <- readRDS({self.name!r})"

    def call(self, function: str, timeout: Timeout, **arguments: object) -> tuple[Reply, list[str]]:
        """Call an R function on the file. A fault of the file itself is an InputError."""
        try:
            return SESSION.call(
                function,
                timeout,
                path=self.path,
                sha256=self.sha256,
                object=self.r_object,
                **arguments,
            )
        except RRefused as error:
            if not str(error).startswith(_OF_THE_FILE):
                raise
            raise self.fault(str(error).removeprefix(_OF_THE_FILE)) from None

    def fault(self, reason: str) -> InputError:
        """The error, with its remedy, for a reason why this file cannot be used."""
        opening = f"{self.name} cannot be used"
        if reason.startswith(SEVERAL):
            remedy = ("Choose one with ", Option("r_object"), ".")
            return NoKnownModel(f"{opening}: {reason.removeprefix(SEVERAL)}.", remedy)
        if reason.startswith(_NONE):
            known = "Save a model of MASS, caret, parsnip, workflows, mlr3, glm or nnet::multinom"
            remedy = (f"{known}. For any other, an audit takes ", Option("r_predict"), ".")
            return NoKnownModel(f"{opening}: {reason.removeprefix(_NONE)}.", remedy)
        if reason.startswith(_FUNCTION):
            return InputError(
                ("R cannot use ", Option("r_predict"), f": {reason.removeprefix(_FUNCTION)}."),
                'Write it as "function(model, newdata) predict(model, newdata)".',
            )
        return InputError(f"{opening}: {reason}.", "Save the model with saveRDS(fit, file).")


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
