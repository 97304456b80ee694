"""R's stored objects as plain values, read without R. Only what is asked for is converted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from rdata import conversion, parser

from ldastats._io.files.source import Source

_VECTORS = ("LGL", "INT", "REAL", "STR")


@dataclass(frozen=True)
class RValue:
    """An object as it is stored. Its text is in `encoding` if that `is_stated` or R marks none."""

    stored: parser.RObject
    encoding: str
    is_stated: bool

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        """Its attributes by name."""
        return dict(self._pairs(self.stored.attributes))

    @property
    def is_workspace(self) -> bool:
        """Whether it is the named objects that save() writes."""
        return self.stored.info.type.name == "LIST"

    @property
    def is_list(self) -> bool:
        """Whether it is a list, as a data frame is."""
        return self.stored.info.type.name == "VEC"

    @property
    def is_vector(self) -> bool:
        """Whether it holds numbers, truth values or text, as a factor or a matrix does too."""
        return self.stored.info.type.name in _VECTORS

    def inherits(self, name: str) -> bool:
        """Whether it has this class."""
        return name in self.attribute("class")

    def attribute(self, name: str) -> list[str | float | None]:
        """The elements of an attribute, or none if it is absent or is no vector."""
        value = self.attributes.get(name)
        return value.elements().tolist() if value and value.is_vector else []

    def members(self) -> list[tuple[str, "RValue"]]:
        """The objects of a workspace or a list. One that has no name has its number."""
        if self.is_workspace:
            return self._pairs(self.stored)
        names = self.attribute("names") or [""] * len(self.stored.value)
        return [
            (str(name or number), replace(self, stored=stored))
            for number, (name, stored) in enumerate(zip(names, self.stored.value, strict=True), 1)
        ]

    def elements(self, which: slice = slice(None)) -> np.ndarray:
        """A vector's elements, column by column. NA is masked, NaN, or None among text."""
        if self.stored.info.type.name != "STR":
            return self.stored.value[which]
        return np.array([self._text(each) for each in self.stored.value[which]], dtype=object)

    def _text(self, stored: parser.RObject) -> str | None:
        text = conversion.convert_char(
            stored, default_encoding=self.encoding, force_default_encoding=self.is_stated
        )
        if isinstance(text, bytes):
            raise UnicodeError
        return text

    def _pairs(self, pairs: parser.RObject | None) -> list[tuple[str, "RValue"]]:
        """The entries of a pairlist, as R stores a workspace or an object's attributes."""
        entries = []
        while pairs is not None and pairs.tag is not None and pairs.info.type.name == "LIST":
            name = str(conversion.convert(pairs.tag, default_encoding=self.encoding))
            stored, pairs = pairs.value
            entries.append((name, replace(self, stored=stored)))
        return entries


def read_r_file(source: Source) -> RValue:
    """The object of an .rds file, or the workspace of any other."""
    extension = ".rds" if source.path.suffix.lower() == ".rds" else ".rda"
    constructors = {**parser.DEFAULT_ALTREP_MAP, b"deferred_string": _deferred_text}
    with source.on_disk() as path:
        parsed = parser.parse_file(path, extension=extension, altrep_constructor_dict=constructors)
    stated = source.options.encoding
    return RValue(parsed.object, stated or parsed.extra.encoding or "utf-8", stated is not None)


def _deferred_text(state: parser.RObject) -> tuple[parser.RObjectInfo, list[parser.RObject]]:
    """The result of as.character(), which R stores as the numbers. rdata spells their NA out."""
    numbers, options = state.value
    values = np.ma.filled(np.ma.asarray(numbers.value, float), np.nan)
    plain = replace(state, value=(replace(numbers, value=values), options))
    info, texts = parser.DEFAULT_ALTREP_MAP[b"deferred_string"](plain)
    for text, value in zip(texts, values, strict=True):
        if np.isnan(value):
            text.value = None
        elif numbers.info.type.name == "INT":  # R writes 100000L in full
            text.value = b"%d" % value
    return info, texts
