"""One reusable child process running R. A hang or a crash there is an exception here."""

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from ldastats.exceptions import Option, UnavailableError
from ldastats.parity.r.installation import Machine, r_environment

_START_SECONDS = 90
_WORKER_SCRIPT = Path(__file__).with_name("worker.py")

# A function of the .R files here and its arguments. These and its value are nested dicts, lists,
# tuples of text and arrays, whose shape only the caller knows.
Request = tuple[str, dict[str, Any]]
Reply = dict[str, Any]


class RUnavailable(UnavailableError):
    """R, rpy2 or MASS could not be started."""


class RStopped(UnavailableError):
    """R crashed, or ran out of time."""


class RTimedOut(RStopped):
    """R ran out of time."""


class RRefused(UnavailableError):
    """R raised an error."""


@dataclass
class Allowance:
    """So many seconds for several calls of R together, and how many they have `spent`."""

    seconds: float
    spent: float = 0.0


Timeout = float | Allowance


class _Worker:
    """A process running worker.py, and the folder that holds all its temporary files."""

    def __init__(self) -> None:
        environment = r_environment(Machine())
        # R removes its Rtmp folder only if it ends in good order, and this one is killed.
        self._scratch = tempfile.mkdtemp(prefix="ldastats-")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(_WORKER_SCRIPT), self._scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
                # A signal to the terminal's whole job would end it before it could tidy up.
                start_new_session=True,
            )
        except OSError as error:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise RUnavailable(f"No process could be started for R: {error}") from error

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def exchange(self, request: Request | None, allowance: Allowance) -> Reply:
        """Send a request, if there is one, and wait for the reply. Any failure stops R."""
        requests = self._process.stdin
        replies = self._process.stdout
        assert requests is not None and replies is not None
        timed_out = threading.Event()

        def give_up() -> None:
            timed_out.set()
            self._process.kill()

        started = time.monotonic()
        timer = threading.Timer(max(allowance.seconds - allowance.spent, 0), give_up)
        timer.start()
        try:
            if request is not None:
                pickle.dump(request, requests)
                requests.flush()
            return dict(pickle.load(replies))
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            if timed_out.is_set():
                raise RTimedOut(
                    f"R had not finished after {allowance.seconds:g} s, and was stopped.",
                    ("Raise the ", Option("timeout"), " option to allow it longer."),
                ) from None
            raise RStopped("R crashed.") from None
        except BaseException:  # after an interrupt, the next reply would be this one's
            self.stop()
            raise
        finally:
            timer.cancel()
            allowance.spent += time.monotonic() - started

    def stop(self) -> None:
        """End the process, wait for it, and remove its files."""
        with suppress(OSError), self._process:
            self._process.kill()
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def disown(self) -> None:
        """In a forked copy of its parent, let go of the worker without ending it."""
        requests = self._process.stdin
        if requests is None or requests.closed:
            return
        # The worker ends when this pipe closes, so a copy must not hold it open. Closing the
        # file instead would flush the parent's half-written request a second time.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), requests.fileno(), inheritable=False)


class Session:
    """Calls into R, one at a time. R is started when first needed, and again after it stops."""

    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._lock = threading.Lock()

    @property
    def pid(self) -> int | None:
        """The id of the process that holds R, if one was started."""
        return self._worker.pid if self._worker else None

    def call(
        self, function: str, timeout: Timeout, /, **arguments: object
    ) -> tuple[Any, list[str]]:
        """Call a function of the .R files here: its value and its warnings.

        Arguments travel as values.
        """
        allowance = timeout if isinstance(timeout, Allowance) else Allowance(timeout)
        with self._lock:
            reply = self._running_worker().exchange((function, arguments), allowance)
        if "error" in reply:
            raise RRefused(_error_in(reply))
        return reply["value"], list(dict.fromkeys(reply["warnings"]))

    def _running_worker(self) -> _Worker:
        if self._worker is not None and self._worker.is_running:
            return self._worker
        self.stop()
        self._worker = _Worker()
        try:
            greeting = self._worker.exchange(None, Allowance(_START_SECONDS))
        except RStopped as error:
            raise RUnavailable(error.note) from None
        if "error" in greeting:
            self.stop()
            raise RUnavailable(_error_in(greeting))
        return self._worker

    def stop(self) -> None:
        """End R, if it is running."""
        worker = self._worker
        self._worker = None
        if worker is not None:
            worker.stop()

    def reset_after_fork(self) -> None:
        """Leave the parent's R to the parent. This process starts its own if it needs one."""
        if self._worker is not None:
            self._worker.disown()
        self._worker = None
        self._lock = threading.Lock()


def _error_in(reply: Reply) -> str:
    """The error of a reply, on one line."""
    return " ".join(reply["error"][0].split())


SESSION = Session()
atexit.register(SESSION.stop)
if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=SESSION.reset_after_fork)


def r_versions() -> dict[str, str]:
    """The versions of R, MASS and rpy2, with R's BLAS and locale."""
    reply, _ = SESSION.call("versions", _START_SECONDS)
    versions = {name: value[0] for name, value in reply.items()}
    versions["rpy2"] = metadata.version("rpy2")
    return versions


def explain(error: UnavailableError) -> str:
    """One sentence for a report or an error message."""
    if isinstance(error, RUnavailable):
        return "R could not be started. `ldastats doctor` says why, and how to mend it."
    if isinstance(error, RRefused):
        return f"R stopped with: {error}"
    return error.note
