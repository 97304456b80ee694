"""Writing a file so that a failure leaves the old one whole, and a pipe or device stays one."""

import os
import secrets
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import BinaryIO, TextIO

from ldastats.exceptions import InputError

PathLike = str | os.PathLike[str]

_MOST_LINKS = 40
_ANYONE_MAY_WRITE = 0o222
_STOPPING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch file whose content goes to `path` only if the block succeeds."""
    deliver = _copied_into if is_stream(path) else _renamed_to
    with _errors_naming(path), deliver(path) as scratch:
        yield scratch


@contextmanager
def text_output(path: PathLike) -> Iterator[TextIO]:
    """A file to write UTF-8 text to. The reader of a pipe gets each line without waiting."""
    if is_stream(path):
        with (
            _errors_naming(path),
            open(_stream_target(path), "w", encoding="utf-8", newline="") as stream,
        ):
            yield stream
    else:
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            yield file


def write_text(path: PathLike, text: str) -> None:
    """Write the whole of a text file, or none of it."""
    with text_output(path) as file:
        file.write(text)


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write the whole of a binary file, or none of it."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def check_writable(path: PathLike) -> None:
    """Refuse a write-protected file, which renaming would replace, as would an administrator."""
    if not os.path.isfile(path) or is_stream(path):
        return
    if not os.stat(path).st_mode & _ANYONE_MAY_WRITE or not os.access(path, os.W_OK):
        raise InputError(
            f"{Path(path).name} is write-protected, so it is not replaced.",
            "Choose another name for the output, or make that file writable.",
        )


def refuse_overwriting(
    inputs: Collection[PathLike | None], outputs: Collection[PathLike | None]
) -> None:
    """Refuse an output that is protected, or is an input or another output under any name.

    An input may be a folder of files, or "-" for standard input.
    """
    taken = [path for path in inputs if path]
    for path in outputs:
        if not path or path == "-" or is_stream(path):
            continue
        if any(_holds(other, path) for other in taken):
            raise InputError(
                f"{Path(path).name} is named twice, or is part of the input, and would be "
                "overwritten.",
                "Choose another name for the output.",
            )
        check_writable(path)
        taken.append(path)


def _holds(source: PathLike, path: PathLike) -> bool:
    """Whether reading `source` reads the file at `path`."""
    if source == "-":
        try:
            return os.path.samestat(os.fstat(sys.stdin.fileno()), os.stat(path))
        except (AttributeError, OSError, ValueError):  # one or the other is no file
            return False
    if os.path.isdir(source) and os.path.exists(path):
        folders = os.walk(source, followlinks=True)
        return any(same_file(Path(at, name), path) for at, _, names in folders for name in names)
    return same_file(source, path)


def is_stream(path: PathLike) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which must not be replaced."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return False
    return not stat.S_ISREG(mode) or _descriptor(path) is not None


def same_file(first: PathLike, second: PathLike) -> bool:
    """Whether two names are one file: through links, or on a disk that ignores case."""
    try:
        return os.path.samefile(first, second)
    except OSError:  # one does not exist yet, so there are only the names to compare
        return Path(first).resolve() == Path(second).resolve()


def _descriptor(path: PathLike) -> int | None:
    """The open descriptor that a name such as /dev/stdout leads to, if any."""
    link = Path(path)
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and same_file(link.parent, "/dev/fd"):
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _stream_target(path: PathLike) -> PathLike | int:
    """What to open. Opening a descriptor by name would erase a file that it is appending to."""
    descriptor = _descriptor(path)
    return path if descriptor is None else os.dup(descriptor)


@contextmanager
def _renamed_to(path: PathLike) -> Iterator[Path]:
    """A scratch file beside a regular file, which then takes its place."""
    check_writable(path)
    target = Path(path).resolve()
    with scratch_file(target.parent) as scratch:
        yield scratch
        scratch.chmod(target.stat().st_mode if target.exists() else _usual_mode(target.parent))
        os.replace(scratch, target)


def _usual_mode(folder: Path) -> int:
    """The mode that a new file gets. The umask cannot be read without changing it for a moment."""
    with scratch_file(folder, mode=0o666) as empty:
        return empty.stat().st_mode


@contextmanager
def _copied_into(path: PathLike) -> Iterator[Path]:
    """A scratch file whose content is then written into a stream."""
    with scratch_file(tempfile.gettempdir()) as scratch:
        yield scratch
        stream: BinaryIO
        with scratch.open("rb") as content, open(_stream_target(path), "wb") as stream:
            shutil.copyfileobj(content, stream)


@contextmanager
def scratch_file(folder: PathLike, mode: int = 0o600) -> Iterator[Path]:
    """An empty file that only its owner can read, and that is gone when the block ends."""
    scratch = Path(folder, f".ldastats-{secrets.token_hex(8)}")
    with _removed_if_stopped(scratch):
        try:
            scratch.touch(mode, exist_ok=False)
            yield scratch
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def _removed_if_stopped(scratch: Path) -> Iterator[None]:
    """Remove a file on a signal that would end the process without running any `finally`."""
    replaced = {}
    if threading.current_thread() is threading.main_thread():  # no other may handle signals
        for number in _STOPPING_SIGNALS:
            handler = signal.getsignal(number)
            if handler == signal.SIG_DFL or isinstance(handler, _RemoveAndStop):
                replaced[number] = handler
                signal.signal(number, _RemoveAndStop(scratch, os.getpid(), handler))
    try:
        yield
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)


@dataclass(frozen=True)
class _RemoveAndStop:
    """A handler that removes a scratch file, and passes the signal to the one that it replaced."""

    scratch: Path
    process: int
    replaced: "_RemoveAndStop | int"

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() == self.process:  # a forked worker inherits its parent's handlers
            with suppress(OSError):
                self.scratch.unlink()
        signal.signal(number, self.replaced)
        signal.raise_signal(number)


@contextmanager
def _errors_naming(path: PathLike) -> Iterator[None]:
    """Let an error name the user's file, not the scratch file."""
    try:
        yield
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), os.fspath(path)) from None
