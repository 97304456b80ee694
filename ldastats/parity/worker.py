"""The child process that holds R, and the only importer of rpy2.

It is run as a script. Pickled (function, arguments) come in on standard input, and pickled
replies go out on standard output.
"""

import os
import pickle
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np


def _to_r(ri: Any, value: Any) -> Any:
    if value is None:
        return ri.NULL
    if isinstance(value, dict):
        names = ri.StrSexpVector(list(value))
        return ri.baseenv["names<-"](_to_r(ri, list(value.values())), names)
    if isinstance(value, list):
        return ri.ListSexpVector([_to_r(ri, item) for item in value])
    if isinstance(value, str | tuple):
        return ri.StrSexpVector([value] if isinstance(value, str) else value)
    if isinstance(value, bool):
        return ri.BoolSexpVector([value])
    array = np.array(value, dtype=float, order="F")
    vector = ri.FloatSexpVector.from_memoryview(memoryview(array.ravel("F")))
    return ri.baseenv["matrix"](vector, *array.shape) if array.ndim == 2 else vector


def _from_r(ri: Any, value: Any) -> Any:
    """Always a copy: R's collector may overwrite a view."""
    if value.typeof == ri.RTYPES.NILSXP:
        return None
    if value.typeof == ri.RTYPES.STRSXP:
        return tuple(map(str, value))
    if value.typeof == ri.RTYPES.REALSXP:
        return np.array(value.memoryview()) if len(value) else np.zeros(0)
    items = [_from_r(ri, item) for item in value]
    if value.names is ri.NULL:
        return items
    named = dict(zip(value.names, items, strict=True))
    return (
        named["cells"].reshape(named["dim"].astype(int), order="F") if "cells" in named else named
    )


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # R prints, and must not print into the replies
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()

    def send(reply: dict[str, Any]) -> None:
        pickle.dump(reply, replies)
        replies.flush()

    beside_python = Path(sys.prefix, "lib", "R")
    if beside_python.is_dir():  # a conda environment that was not activated
        os.environ.setdefault("R_HOME", str(beside_python))
    try:
        import rpy2.rinterface as ri

        ri.initr()
        ri.evalr(Path(__file__).with_name("mass.R").read_text(encoding="utf-8"))
    except Exception as error:  # rpy2 fails to start in at least five different ways
        send({"error": (f"{type(error).__name__}: {error}",)})
        return
    send({})
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        send(_from_r(ri, ri.globalenv["answer"](function, _to_r(ri, arguments))))


if __name__ == "__main__":
    main()
