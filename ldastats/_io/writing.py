"""Writing a file so that a failure leaves the old one whole, and a pipe or device stays one."""

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

PathLike = str | os.PathLike[str]

_MOST_LINKS = 40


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
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        yield scratch
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        os.replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _copied_into(path: PathLike) -> Iterator[Path]:
    """A scratch file whose content is then written into a stream."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, f"scratch{Path(path).suffix}")
        yield scratch
        stream: BinaryIO
        with scratch.open("rb") as content, open(_stream_target(path), "wb") as stream:
            shutil.copyfileobj(content, stream)


@contextmanager
def _errors_naming(path: PathLike) -> Iterator[None]:
    """Let an error name the user's file, not the scratch file."""
    try:
        yield
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), os.fspath(path)) from None
