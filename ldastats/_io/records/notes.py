"""Stored records of notes."""

from collections.abc import Hashable

from ldastats import exceptions
from ldastats._io.records.fields import Fields, Record, constant, stored_constant
from ldastats.exceptions import LDAStatsWarning, Note, Option

_CATEGORIES = {
    name: kind
    for name, kind in vars(exceptions).items()
    if isinstance(kind, type) and issubclass(kind, LDAStatsWarning)
}


def _parts_record(parts: tuple[str | Option, ...]) -> list[object]:
    return [
        {"option": part.name, "value": stored_constant(part.value), "advice": part.advice}
        if isinstance(part, Option)
        else str(part)
        for part in parts
    ]


def _read_parts(items: Fields) -> tuple[str | Option, ...]:
    parts: list[str | Option] = []
    for position, item in items.record.items():
        if isinstance(item, str):
            parts.append(item)
            continue
        option = items.part(position)
        value = constant(option.record.get("value"))
        if not isinstance(value, str | int | float | dict | None):
            raise option.malformed("value", "a plain value")
        parts.append(Option(option.text("option"), value, option.text("advice")))
    return tuple(parts)


def note_record(note: Note) -> Record:
    """The record of a note."""
    category = note.category.__name__ if note.category else None
    return {
        "problem": _parts_record(note.problem_parts),
        "remedy": _parts_record(note.remedy_parts),
        "column": None if note.column is None else str(note.column),
        "row": stored_constant(note.row),
        "category": category if category in _CATEGORIES else None,
    }


def read_note(fields: Fields) -> Note:
    """The inverse of `note_record`."""
    row = constant(fields.record.get("row"))
    return Note(
        _read_parts(fields.each("problem")),
        _read_parts(fields.each("remedy")),
        column=fields.text("column") if fields.has("column") else None,
        row=row if isinstance(row, Hashable) else None,
        category=_CATEGORIES[fields.text("category")] if fields.has("category") else None,
    )
