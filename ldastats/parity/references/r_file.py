"""A file in which R saved a model, and what R finds in it."""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ldastats._io.writing import PathLike
from ldastats.exceptions import InputError, Option
from ldastats.parity.r.session import SESSION, RRefused, Timeout
from ldastats.parity.references.replies import Reply
from ldastats.parity.references.trust import check_is_plain_data

# The R code marks a fault of the file itself with these, which are no part of its message.
_OF_THE_FILE = "[file] "
_SEVERAL = "[several] "
_NONE = "[none] "
_FUNCTION = "[function] "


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
            raise self._fault(str(error).removeprefix(_OF_THE_FILE)) from None

    def _fault(self, reason: str) -> InputError:
        opening = f"{self.name} cannot be used"
        if reason.startswith(_SEVERAL):
            remedy = ("Choose one with ", Option("r_object"), ".")
            return NoKnownModel(f"{opening}: {reason.removeprefix(_SEVERAL)}.", remedy)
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
