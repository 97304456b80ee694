"""One reusable child process running R. A hang or a crash there is an exception here."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from ldastats.exceptions import UnavailableError

_START_SECONDS = 90


class RUnavailable(UnavailableError):
    """R, rpy2 or MASS could not be started."""


class RStopped(UnavailableError):
    """R crashed, or ran out of time."""


class RRefused(UnavailableError):
    """R raised an error."""


class Session:
    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._owner = os.getpid()
        self._lock = threading.Lock()

    def call(self, function: str, timeout: float, /, **arguments: Any) -> tuple[Any, list[str]]:
        """Call a function of mass.R: its value and its warnings. Arguments travel as values."""
        with self._lock:
            if self._child is None or self._owner != os.getpid() or self._child.poll() is not None:
                self._start()
            reply = self._exchange((function, arguments), timeout)
        if "error" in reply:
            raise RRefused(" ".join(reply["error"][0].split()))
        return reply["value"], list(dict.fromkeys(reply["warnings"]))

    def _start(self) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
        pipe, self._owner = subprocess.PIPE, os.getpid()
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        try:
            errors = self._exchange(None, _START_SECONDS).get("error")
        except RStopped as error:
            errors = [str(error)]
        if errors:
            self.stop()
            raise RUnavailable(" ".join(errors[0].split()))

    def _exchange(self, request: Any, timeout: float) -> dict[str, Any]:
        child, late = self._child, threading.Event()
        assert child and child.stdin and child.stdout

        def give_up() -> None:
            late.set()
            child.kill()

        timer = threading.Timer(timeout, give_up)
        timer.start()
        try:
            if request is not None:
                pickle.dump(request, child.stdin)
                child.stdin.flush()
            return dict(pickle.load(child.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            what = (
                f"gave no answer in {timeout:g} s, and was stopped" if late.is_set() else "crashed"
            )
            raise RStopped(f"R {what}.") from None
        except BaseException:  # after an interrupt, the next reply would be this one's
            self.stop()
            raise
        finally:
            timer.cancel()

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None and self._owner == os.getpid():
            with suppress(OSError), child:
                child.kill()


SESSION = Session()
atexit.register(SESSION.stop)


def r_versions() -> dict[str, str]:
    found = SESSION.call("versions", _START_SECONDS)[0]
    return {name: value[0] for name, value in found.items()} | {"rpy2": metadata.version("rpy2")}


def explain(error: UnavailableError) -> str:
    """One sentence for a report or an error message."""
    if isinstance(error, RUnavailable):
        return "R could not be started. `ldastats doctor` says why, and how to mend it."
    return f"R stopped with: {error}" if isinstance(error, RRefused) else str(error)
