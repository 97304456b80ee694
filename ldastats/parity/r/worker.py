"""The child process that holds R, and the only code that starts it.

It is run as a script, with a folder for its temporary files as its argument. Pickled (function,
arguments) come in on standard input, and pickled replies go out on standard output.
"""

import contextlib
import os
import pickle
import queue
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

_R_FILES = sorted(Path(__file__).parent.glob("*.R"))
# Our functions live apart, so that a user's formula cannot see them, nor a user's object mask them.
_OUR_FUNCTIONS = ".ldastats"
_PREAMBLE = f"""
invisible(loadNamespace("MASS"))
library(splines)
{_OUR_FUNCTIONS} <- new.env(parent = asNamespace("stats"))
"""
# A profile or a saved workspace could change contrasts or mask a function, and so the verdict.
# .Renviron is still read, because it says where the user's packages are.
_R_OPTIONS = (
    "ldastats",
    "--quiet",
    "--no-save",
    "--no-restore",
    "--no-init-file",
    "--no-site-file",
)


def _to_r(rinterface: ModuleType, value: object) -> object:
    """A dict or a list as a list, text or a tuple as a character vector, and numbers as doubles."""
    if value is None:
        return rinterface.NULL
    if isinstance(value, dict):
        items = _to_r(rinterface, list(value.values()))
        names = rinterface.StrSexpVector(list(value))
        return rinterface.baseenv["names<-"](items, names)
    if isinstance(value, list):
        return rinterface.ListSexpVector([_to_r(rinterface, item) for item in value])
    if isinstance(value, str):
        return rinterface.StrSexpVector([value])
    if isinstance(value, tuple):
        return rinterface.StrSexpVector(value)
    if isinstance(value, bool):
        return rinterface.BoolSexpVector([value])
    array = np.array(value, dtype=float, order="F")
    vector = rinterface.FloatSexpVector.from_memoryview(array.ravel("F").data)
    if array.ndim == 2:
        return rinterface.baseenv["matrix"](vector, *array.shape)
    return vector


def _from_r(rinterface: ModuleType, value: Any) -> Any:
    """What `plain` in values.R made, as Python's values.

    A copy: R's collector overwrites a view.
    """
    if value.typeof == rinterface.RTYPES.NILSXP:
        return None
    if value.typeof == rinterface.RTYPES.STRSXP:
        return tuple(map(str, value))
    if value.typeof == rinterface.RTYPES.REALSXP:
        return np.array(value.memoryview()) if len(value) else np.zeros(0)
    items = [_from_r(rinterface, item) for item in value]
    if value.names is rinterface.NULL:
        return items
    named = dict(zip(value.names, items, strict=True))
    if "cells" in named:
        return named["cells"].reshape(named["dim"].astype(int), order="F")
    return named


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """The pipes of requests and replies, moved to where R can neither read nor print into them."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _listen(
    requests: BinaryIO, pending: queue.SimpleQueue[tuple[str, object]], scratch: Path
) -> None:
    """Queue requests until the pipe closes, and then end the process, even if R is busy.

    Every system closes the pipe when the parent ends, however it ends.
    """
    try:
        while True:
            pending.put(pickle.load(requests))
    finally:
        _leave(scratch)


def _leave(scratch: Path) -> None:
    """Remove the temporary files and end at once, without waiting for R."""
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _start_r(scratch: Path) -> ModuleType:
    """Start an R that owes nothing to the user's settings, and load our R code into it."""
    tempfile.tempdir = str(scratch)
    for variable in ("TMPDIR", "TMP", "TEMP"):
        os.environ[variable] = str(scratch)
    # rpy2 first runs Rscript, which does not get our options, to learn R's environment.
    empty_profile = scratch / "empty.R"
    empty_profile.touch()
    for variable in ("R_PROFILE", "R_PROFILE_USER"):
        os.environ[variable] = str(empty_profile)

    from rpy2 import rinterface
    from rpy2.rinterface_lib import embedded

    embedded.set_initoptions(_R_OPTIONS)  # type: ignore[arg-type, unused-ignore]
    # On Windows rpy2 asks R to restore .RData whatever the options, so start where there is none.
    with contextlib.chdir(scratch):
        rinterface.initr()
    rinterface.evalr(_PREAMBLE)
    ours = rinterface.globalenv[_OUR_FUNCTIONS]
    for path in _R_FILES:
        rinterface.evalr(path.read_text(encoding="utf-8"), envir=ours)
    return rinterface


def _send(reply: dict[str, object], replies: BinaryIO) -> None:
    """Send one reply, at once."""
    pickle.dump(reply, replies)
    replies.flush()


def main(scratch: Path) -> None:
    """Start R, say whether that worked, and answer requests until the parent goes."""
    requests, replies = _take_pipes()
    pending: queue.SimpleQueue[tuple[str, object]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, pending, scratch), daemon=True).start()
    try:
        rinterface = _start_r(scratch)
    except Exception as error:  # rpy2 fails to start in at least five different ways
        _send({"error": (f"{type(error).__name__}: {error}",)}, replies)
        return
    _send({}, replies)
    while True:
        function, arguments = pending.get()
        answer = rinterface.globalenv[_OUR_FUNCTIONS]["answer"](
            function, _to_r(rinterface, arguments)
        )
        _send(_from_r(rinterface, answer), replies)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    finally:  # an ordinary exit would wait for the listening thread's lock on the pipe
        _leave(Path(sys.argv[1]))
