"""Writing a summary as plain text, in the look of statsmodels' summaries."""

import textwrap
from itertools import zip_longest

from ldastats._render.document import Document, fitted_grid
from ldastats._render.table import COLUMN_GAP, Abbreviations, Grid, printable, width

_NARROW = 78
_WIDE = 100
_TABLE_GAP = 4
_CAPTION_ROOM = 36
_NARROWEST_TABLE = 48
_INDENT = "    "


def as_text(document: Document) -> str:
    """Plain text, 78 columns wide, or up to 100 where that keeps a table whole."""
    shorten = Abbreviations()
    header = document.header_rows(shorten)
    groups = [
        [fitted_grid(table, _WIDE, shorten) for table in group] for group in document.groups()
    ]
    room = _page_width(groups)
    lines = [printable(document.title).center(room)]
    if header:
        lines += _header_lines(header, room)
    for group in groups:
        if len(group) > 1 and _side_by_side_width(group) <= room:
            lines += _side_by_side(group, room)
        else:
            lines += _one_under_another(group, room)
    lines += _section("Notes:", document.numbered_notes(), room)
    lines += _section("Names in full:", shorten.legend(), room)
    return "\n".join(line.rstrip() for line in lines).lstrip("\n")


def _align_left(text: str, room: int) -> str:
    """Like `str.ljust`, by the width on a terminal."""
    return text + " " * (room - width(text))


def _align_right(text: str, room: int) -> str:
    """Like `str.rjust`, by the width on a terminal."""
    return " " * (room - width(text)) + text


def _wrap(text: str, room: int, indent: str = "") -> list[str]:
    """The lines of a paragraph."""
    return textwrap.wrap(text, room, subsequent_indent=indent, break_on_hyphens=False)


def _natural_width(grid: Grid) -> int:
    """The width of a grid with its columns as close as they may be."""
    return sum(grid.widths()) + COLUMN_GAP * (grid.column_count - 1)


def _least_width(grid: Grid) -> int:
    """The least width that keeps a grid and its title whole, and its caption legible."""
    title_room = min(width(grid.title), _NARROW)
    caption_room = _CAPTION_ROOM if grid.caption else 0
    return max(_natural_width(grid), title_room, caption_room)


def _side_by_side_width(group: list[Grid]) -> int:
    """The least width of grids in one row."""
    return sum(map(_least_width, group)) + _TABLE_GAP * (len(group) - 1)


def _page_width(groups: list[list[Grid]]) -> int:
    """The narrow width, unless a wider page keeps a table or a row of tables together."""
    wanted = [_NARROW]
    for group in groups:
        together = _side_by_side_width(group)
        if together <= _WIDE:
            wanted.append(together)
        wanted += [min(_natural_width(grid), _WIDE) for grid in group]
    return max(wanted)


def _header_lines(rows: list[list[str]], room: int) -> list[str]:
    """The facts in two columns, between rules."""
    left_room = (room - 3) // 2
    right_room = (room - 2) // 2
    lines = []
    for left_name, left_value, right_name, right_value in rows:
        left = left_name + _align_right(left_value, left_room - width(left_name))
        right = right_name + _align_right(right_value, right_room - width(right_name))
        lines.append(f"{left}   {right}")
    return ["=" * room, *lines, "=" * room]


def _grid_lines(grid: Grid, room: int) -> list[str]:
    """A grid stretched to `room`, with the spare width shared out as statsmodels does."""
    label_width, *widths = grid.widths()
    extra = max((room - _natural_width(grid)) // grid.column_count, 0)
    widths = [size + COLUMN_GAP + extra for size in widths]
    label_width = max(label_width, room - sum(widths))
    rows = []
    for label, *cells in grid.rows:
        rows.append(_align_left(label, label_width) + "".join(map(_align_right, cells, widths)))
    title = [*_wrap(grid.title, room), "=" * room] if grid.title else []
    headings = rows[: grid.depth]
    body = rows[grid.depth :]
    return [*title, *headings, "-" * room, *body, "=" * room, *_wrap(grid.caption, room)]


def _side_by_side(group: list[Grid], room: int) -> list[str]:
    """Grids in one row, which share the spare width equally."""
    spare = room - _side_by_side_width(group)
    widths = [
        _least_width(grid) + (spare + position) // len(group) for position, grid in enumerate(group)
    ]
    gap = " " * _TABLE_GAP
    lines = [""]
    for parts in zip_longest(*map(_grid_lines, group, widths), fillvalue=""):
        lines.append(gap.join(map(_align_left, parts, widths)))
    return lines


def _one_under_another(group: list[Grid], room: int) -> list[str]:
    """Each grid in turn, in as many panels as it needs."""
    lines = []
    for grid in group:
        lines.append("")
        for panel in grid.panels(room):
            lines += _grid_lines(panel, _panel_width(panel, room))
    return lines


def _panel_width(panel: Grid, room: int) -> int:
    """The page's width, but a table of few columns stays narrow, or the eye loses the row."""
    loose = _natural_width(panel) + 10 * panel.column_count
    loose = max(loose, _least_width(panel), _NARROWEST_TABLE)
    return loose if loose < room - 12 else room


def _section(heading: str, entries: list[str], room: int) -> list[str]:
    """A heading and its entries, or nothing if there are none."""
    if not entries:
        return []
    lines = ["", heading]
    for entry in entries:
        lines += _wrap(entry, room, _INDENT)
    return lines
