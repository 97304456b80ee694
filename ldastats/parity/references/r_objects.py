"""The objects in an .rds or .RData file, as data. Nothing in the file is run."""

import bz2
import gzip
import lzma
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rdata import conversion, parser

from ldastats._core.rows import Array
from ldastats._io.files.r_frames import CONSTRUCTORS
from ldastats.parity.references.replies import Reply

_KINDS = {"LGL": "logical", "INT": "integer", "REAL": "numeric", "STR": "character"}
_SPACED_OPERATORS = ("~", "+", "-", "*", "<", ">", "<=", ">=", "==", "!=", "&", "|", "%in%")
_TIGHT_OPERATORS = ("/", "^", ":", "$", "::", "%%", "%/%")
_PACKAGES_OF_KNOWN_FUNCTIONS = ("base::", "stats::", "splines::")
_WORKSPACE_MARK = b"RD"


@dataclass(frozen=True)
class RValue:
    """One stored R object, or NULL. Its parts are decoded only when they are asked for."""

    stored: parser.RObject | None
    encoding: str

    def _other(self, stored: parser.RObject | None) -> "RValue":
        while stored is not None and stored.info.type.name == "REF":
            stored = stored.referenced_object
        return RValue(stored, self.encoding)

    @property
    def type(self) -> str:
        """R's internal name of its type, such as "REAL", "VEC" for a list or "LANG" for a call."""
        return "NILVALUE" if self.stored is None else self.stored.info.type.name

    @property
    def is_null(self) -> bool:
        """Whether it is NULL, or absent."""
        return self.type == "NILVALUE"

    @property
    def is_atomic(self) -> bool:
        """Whether it is a vector of numbers, truth values or texts."""
        return self.type in _KINDS

    def attribute(self, name: str) -> "RValue":
        """One of its attributes, or NULL."""
        return self._other(None if self.stored is None else self.stored.attributes)[name]

    def inherits(self, *classes: str) -> bool:
        """Whether it has any of these classes."""
        return bool(set(classes) & set(self.attribute("class").texts() or ()))

    def items(self) -> list[tuple[str, "RValue"]]:
        """The entries of a list, a workspace or a call, each with its name or with ""."""
        if self.stored is not None and self.type == "VEC":
            names = self.attribute("names").texts() or [""] * len(self.stored.value)
            return list(zip(names, map(self._other, self.stored.value), strict=True))
        entries = []
        rest = self
        while rest.stored is not None and rest.type in ("LIST", "LANG"):
            first, others = rest.stored.value
            entries.append((self._other(rest.stored.tag).symbol(), self._other(first)))
            rest = self._other(others)
        return entries

    def parts(self) -> list["RValue"]:
        """Every object directly within it: its attributes, and its entries or its variables."""
        stored = self.stored
        if stored is None:
            return []
        inner: Sequence[parser.RObject | None] = ()
        if self.type == "ENV":
            inner = (stored.value.enclosure, stored.value.frame, stored.value.hash_table)
        elif self.type == "PROM":  # an argument whose value is known, so its code is never run
            inner = stored.value[:1]
        elif self.type in ("VEC", "EXPR", "LIST", "LANG", "DOT", "EXTPTR"):
            inner = stored.value
        return [self._other(each) for each in (stored.attributes, *inner) if each is not None]

    def function_name(self) -> str:
        """The function of a call, without its package if that is one of R's own."""
        function = self.items()[0][1]
        name = function.symbol() or function.code()
        for package in _PACKAGES_OF_KNOWN_FUNCTIONS:
            name = name.removeprefix(package)
        return name

    def __getitem__(self, name: str) -> "RValue":
        return next((value for key, value in self.items() if key == name), self._other(None))

    def symbol(self) -> str:
        """The name that it is, or "" if it is none."""
        return self._text(self.stored.value) if self.stored and self.type == "SYM" else ""

    def _text(self, characters: parser.RObject) -> str:
        text = conversion.convert_char(characters, default_encoding=self.encoding)
        return "NA" if text is None else str(text)

    def texts(self) -> tuple[str, ...] | None:
        """Its texts, if it is a character vector."""
        if self.stored is None or self.type != "STR":
            return None
        return tuple(map(self._text, self.stored.value))

    def numbers(self) -> Array:
        """Its numbers or truth values, in its own shape. Anything else has none."""
        if self.stored is None or self.type not in ("LGL", "INT", "REAL"):
            return np.zeros(0)
        cells = np.ma.filled(np.ma.asarray(self.stored.value).astype(float), np.nan)
        shape = self.attribute("dim").numbers().astype(int)
        return cells.reshape(shape, order="F") if len(shape) else cells

    def dimnames(self, axis: int) -> tuple[str, ...] | None:
        """The names of a matrix's rows, for 0, or of its columns, for 1."""
        names = self.attribute("dimnames").items()
        return names[axis][1].texts() if names else None

    def tree(self) -> Reply:
        """An expression as `to_tree` in r/values.R gives it."""
        if self.type in ("SYM", "MISSINGARG"):
            return {"column": (self.symbol(),)}
        if self.type == "LANG":
            arguments = self.items()[1:]
            return {
                "call": (self.function_name(),),
                "keys": tuple(key for key, _ in arguments),
                "args": [argument.tree() for _, argument in arguments],
            }
        if self.type == "VEC":
            entries = [(key, item.tree()) for key, item in self.items()]
            is_named = any(key for key, _ in entries)
            return {"value": dict(entries) if is_named else [tree for _, tree in entries]}
        if self.is_null:
            return {"value": None}
        if not self.is_atomic:  # such as a function, which no known transform takes
            return {"call": (self.code(),), "keys": (), "args": []}
        return {"value": self.texts() or self.numbers(), "kind": (_KINDS[self.type],)}

    def code(self) -> str:
        """An expression as text to be read, with "..." for any data within it."""
        if self.type == "LANG":
            return self._code_of_call()
        if self.type in ("SYM", "MISSINGARG"):
            name = self.symbol()
            is_syntactic = not name or name.replace(".", "a").isidentifier()
            return name if is_syntactic else f"`{name}`"
        cells = self.texts() or self.numbers().ravel()
        if len(cells) != 1:
            return "NULL" if self.is_null else "..."
        if self.type == "LGL":
            return "TRUE" if cells[0] else "FALSE"
        return f'"{cells[0]}"' if self.type == "STR" else f"{cells[0]:.15g}".replace("inf", "Inf")

    def _code_of_call(self) -> str:
        (_, function), *arguments = self.items()
        name = function.symbol()
        pieces = [f"{key} = {each.code()}" if key else each.code() for key, each in arguments]
        if name in (*_SPACED_OPERATORS, *_TIGHT_OPERATORS, "!"):
            separator = f" {name} " if name in _SPACED_OPERATORS else name
            return separator.join(pieces) if len(pieces) > 1 else name + "".join(pieces)
        if name in ("[", "[["):
            return pieces[0] + name + ", ".join(pieces[1:]) + name.replace("[", "]")
        return ("" if name == "(" else function.code()) + f"({', '.join(pieces)})"


def read_objects(path: str) -> RValue:
    """The object in an .rds file, or the entries of a workspace, whatever the file is called."""
    content = Path(path).read_bytes()
    for mark, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ", lzma)):
        if content.startswith(mark):
            content = module.decompress(content)
    # rdata warns unless it is told which of the two kinds of file this is.
    extension = ".rda" if content.startswith(_WORKSPACE_MARK) else ".rds"
    parsed = parser.parse_data(content, extension=extension, altrep_constructor_dict=CONSTRUCTORS)
    return RValue(parsed.object, parsed.extra.encoding or "utf-8")
