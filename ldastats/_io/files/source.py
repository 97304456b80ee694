"""Where a file's bytes come from, the options for reading it, and why a reader failed."""

import io
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from ldastats._checks import check_choice, check_whole
from ldastats._io.writing import scratch_file
from ldastats.exceptions import InputError, LDAStatsError

FileKind: TypeAlias = Literal["text", "excel", "parquet", "spss", "stata", "sas", "r"]

_KIND_OF_EXTENSION: dict[str, FileKind] = {
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xls": "excel",
    ".ods": "excel",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".sav": "spss",
    ".zsav": "spss",
    ".dta": "stata",
    ".sas7bdat": "sas",
    ".xpt": "sas",
    ".rda": "r",
    ".rdata": "r",
    ".rds": "r",
}
_CHOICES = {"filetype": get_args(FileKind), "quote": ("double", "none"), "decimal": (".", ",")}
_KINDS_OF_OPTION: dict[str, tuple[FileKind, ...]] = {
    "sep": ("text",),
    "quote": ("text",),
    "decimal": ("text", "excel"),
    "thousands": ("text", "excel"),
    "skip": ("text", "excel"),
    "no_header": ("text", "excel"),
    "transpose": ("text", "excel"),
    "encoding": ("text", "spss", "stata", "sas", "r"),
    "sheet": ("excel", "r"),
}


@dataclass(frozen=True)
class FileOptions:
    """How a file is laid out. An option that is None is worked out, or has its default.

    `numeric` names columns whose codes are measurements, whatever labels they have.
    """

    filetype: FileKind | None = None
    sheet: str | None = None
    encoding: str | None = None
    sep: str | None = None
    quote: Literal["double", "none"] | None = None
    decimal: str | None = None
    thousands: str | None = None
    skip: int | None = None
    no_header: bool | None = None
    transpose: bool | None = None
    numeric: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if getattr(self, option) is not None:
                check_choice(option, getattr(self, option), choices)
        if self.skip is not None:
            check_whole("skip", self.skip, 0)
        if self.thousands is not None and (len(self.thousands) != 1 or self.thousands.isalnum()):
            raise InputError(f"--thousands cannot be {self.thousands!r}.", "Give one mark.")
        if self.thousands is not None and self.thousands == self.decimal:
            raise InputError("--decimal and --thousands are the same mark.", "Change one of them.")

    @property
    def stated_decimal(self) -> str | None:
        """The decimal mark, if it is given or follows from --thousands."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")


class FileSource:
    """A file, a folder of Parquet files, a pipe, or "-" for standard input."""

    def __init__(self, path: str, options: FileOptions) -> None:
        self.options = options
        self.path = Path(path)
        self.name = "standard input" if path == "-" else path
        self.is_folder = path != "-" and self.path.is_dir()
        if path != "-" and not self.path.exists():
            raise InputError(f"There is no file {path}.", "Check the name and the folder.")
        self.kind = self._kind()
        self._check_options()
        # A pipe can be read only once, and most readers make several passes.
        self._piped: bytes | None = None
        if path == "-":
            self._piped = sys.stdin.buffer.read()
        elif not self.is_folder and not self.path.is_file():
            self._piped = self.path.read_bytes()

    def _kind(self) -> FileKind:
        """The kind of file, by --filetype or by its extension."""
        if not self.is_folder:
            return self.options.filetype or _KIND_OF_EXTENSION.get(self.path.suffix.lower(), "text")
        if self.options.filetype not in (None, "parquet"):
            raise InputError(f"{self.name} is a folder.", "Name a file in it.")
        return "parquet"

    def _check_options(self) -> None:
        """Refuse an option that this kind of file would ignore."""
        for option, kinds in _KINDS_OF_OPTION.items():
            if getattr(self.options, option) is not None and self.kind not in kinds:
                flag = "--" + option.replace("_", "-")
                raise InputError(f"{flag} does not apply to {self.kind} files.", "Leave it out.")

    @property
    def encoding(self) -> str:
        """The encoding of a text file."""
        return self.options.encoding or "utf-8-sig"

    @property
    def size(self) -> int:
        """The bytes that are stored."""
        if self._piped is not None:
            return len(self._piped)
        if self.is_folder:
            return sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())
        return self.path.stat().st_size

    def readable(self) -> Path | io.BytesIO:
        """What to hand to a reader, to read from the start."""
        return self.path if self._piped is None else io.BytesIO(self._piped)

    @contextmanager
    def on_disk(self) -> Iterator[str]:
        """A path, for a reader that takes nothing else."""
        if self._piped is None:
            yield str(self.path)
            return
        with ExitStack() as stack:
            try:
                copy = stack.enter_context(scratch_file(tempfile.gettempdir()))
                copy.write_bytes(self._piped)
            except OSError as error:
                raise InputError(
                    f"The temporary folder cannot hold a copy of {self.name}: {error.strerror}.",
                    "Name the file itself, or set TMPDIR to a folder that has room.",
                ) from None
            yield str(copy)

    def no_rows(self) -> InputError:
        """The error for a file that holds no table."""
        return InputError(
            f"{self.name} has no rows.", "Check that it was saved whole, and any --skip."
        )

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn whatever a reader raises into an error that names the file and a remedy."""
        try:
            yield
        except (LDAStatsError, MemoryError):
            raise
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.options.encoding or 'UTF-8'} text.",
                "Name its encoding, such as --encoding cp1252 (Windows) or --encoding utf-16 "
                "(Excel's Unicode text), or its kind with --filetype.",
            ) from None
        except ImportError as error:
            raise InputError(
                f"Reading {self.name} needs another package ({error}).",
                'Install the extra: pip install ".[files]".',
            ) from None
        except Exception as error:  # each reader has errors of its own
            reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            remedy = "Check that it is whole, or set --filetype."
            if self.kind == "text":
                remedy = "Mend the file, or set --sep, --skip, --quote or --filetype."
            raise InputError(
                f"{self.name} cannot be read as {self.kind}: {reason}.", remedy
            ) from None
