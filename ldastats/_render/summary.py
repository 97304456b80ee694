"""A summary: a header, tables and notes, which can be printed, written out and saved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ldastats._io.writing import PathLike
from ldastats._messages import listing
from ldastats._render import files, html, latex, markdown, records, text
from ldastats._render.document import Document
from ldastats._render.summary_table import SummaryTable
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Note, Option


class Summary:
    """Tables that print as text, and show as HTML in a notebook.

    It is made by the `summary` method of a fitted model, an evaluation or a selection.

    Parameters
    ----------
    title : str
        The heading.
    facts : mapping
        The names and values of the header.
    tables : sequence of Table
        In the order in which they are shown.
    notes : sequence of str
        The tables' own notes are added to these, each once.

    Attributes
    ----------
    frames : dict of DataFrame
        Each table's title, and its whole, unrounded values.
    tables : list of SummaryTable
        The header and then each table, as in statsmodels.
    notes : list of str
        Whatever was dropped or is doubtful.

    Notes
    -----
    In R: the object that ``summary`` returns.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> summary = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().summary()
    >>> summary.frames["Proportion of trace"]["svd"].round(4).tolist()
    [48.6426, 4.58]
    """

    def __init__(
        self, title: str, facts: Mapping[str, object], tables: Sequence[Table], notes: Sequence[str]
    ) -> None:
        # Pickles hold these four names.
        self.title = title
        self.notes = list(
            dict.fromkeys([*notes, *(note for each in tables for note in each.notes)])
        )
        self._facts = dict(facts)
        self._tables = list(tables)

    @property
    def document(self) -> Document:
        """The title, facts, tables and notes, as the package's own writers take them."""
        return Document(self.title, self._tables, self._facts, self.notes)

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        """Each table by title, whole and unrounded, with its own notes in ``attrs["notes"]``."""
        return self.document.frames()

    @property
    def tables(self) -> list[SummaryTable]:
        """The header, if there is one, and then each table, whole and with its own notes."""
        documents = [Document("", [table.whole()], notes=table.notes) for table in self._tables]
        if self._facts:
            documents.insert(0, Document(self.title, [], self._facts))
        return [SummaryTable(each) for each in documents]

    def only(self, *titles: str) -> "Summary":
        """Keep some tables, and only the notes that qualify them.

        Parameters
        ----------
        *titles : str
            Keys of `frames`, in the order wanted.

        Returns
        -------
        Summary
            A new summary, with no header.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> summary = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().summary()
        >>> list(summary.only("Class means", "Classes").frames)
        ['Class means', 'Classes']
        """
        by_title = {table.title: table for table in self._tables}
        for title in titles:
            if title not in by_title:
                raise InputError(
                    f"There is no table {title!r}.", f"Use one of {listing(by_title, 40)}."
                )
        return Summary("", {}, [by_title[title] for title in titles], [])

    def combined_with(self, *others: "Summary") -> "Summary":
        """Add the tables and notes of other summaries.

        Parameters
        ----------
        *others : Summary
            Their headers are left out. A table whose title is already taken gets a number.

        Returns
        -------
        Summary
            A new summary with this one's header, and each note once.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> list(res.summary().combined_with(res.kfold(5).summary()).frames)[-2:]
        ['5-fold confusion', 'Rates by class']
        """
        tables = list(self._tables)
        notes = [note for each in (self, *others) for note in each.notes]
        for other in others:
            for table in other._tables:  # noqa: SLF001 (of this same class)
                taken = {earlier.title for earlier in tables}
                tables.append(replace(table, title=_unused_title(table.title, taken)))
        return Summary(self.title, self._facts, tables, notes)

    def worded(self, word_option: Callable[[Option], str]) -> "Summary":
        """The same summary for another interface, given what takes an `Option` to its words."""

        def word(note: str) -> Note:
            return Note(Note(note).worded(word_option))

        tables = [replace(table, notes=tuple(map(word, table.notes))) for table in self._tables]
        return Summary(self.title, self._facts, tables, list(map(word, self.notes)))

    def as_text(self, *, digits: int | None = None) -> str:
        """Write plain text, 78 columns wide, or up to 100 where that keeps a table whole.

        Parameters
        ----------
        digits : int, optional
            Decimal places, as in `save`.

        Returns
        -------
        str
            What `print` shows. A long table has only its leading rows, and says so.

        Notes
        -----
        In R: ``capture.output(print(...))``.

        Examples
        --------
        >>> print(Summary("Fit", {}, [], ["No rows were dropped."]).as_text())
                                             Fit
        <BLANKLINE>
        Notes:
        [1] No rows were dropped.
        """
        return text.as_text(self.document.rounded(digits))

    def as_html(self, *, digits: int | None = None) -> str:
        """Write an HTML fragment that carries its own style.

        Parameters
        ----------
        digits : int, optional
            Decimal places, as in `save`.

        Returns
        -------
        str
            What a notebook shows.

        Notes
        -----
        In R: ``knitr::kable(table, "html")``, for one table.

        Examples
        --------
        >>> "<h3>A &amp; B</h3>" in Summary("A & B", {}, [], []).as_html()
        True
        """
        return html.as_fragment(self.document.rounded(digits))

    def as_latex(self, *, digits: int | None = None, label: str = "tab") -> str:
        r"""Write a LaTeX fragment that needs no package.

        Parameters
        ----------
        digits : int, optional
            Decimal places, as in `save`.
        label : str
            What each table's label starts with, as in ``tab:class-means``. Give each summary in
            one document its own.

        Returns
        -------
        str
            Tabulars with numbered captions. Wide and long tables are split to fit a page.

        Notes
        -----
        In R: ``knitr::kable(table, "latex")``, for one table.

        Examples
        --------
        >>> r"\textbf{A \& B}" in Summary("A & B", {}, [], []).as_latex()
        True
        """
        return latex.as_latex(self.document.rounded(digits), label)

    def as_markdown(self, *, digits: int | None = None) -> str:
        """Write Markdown, with a pipe table under each title.

        Parameters
        ----------
        digits : int, optional
            Decimal places, as in `save`.

        Returns
        -------
        str
            A long table has only its leading rows, and says so.

        Notes
        -----
        In R: ``knitr::kable(table, "pipe")``, for one table.

        Examples
        --------
        >>> "| Share | 0.67 |" in Summary("Fit", {"Share": 2 / 3}, [], []).as_markdown(digits=2)
        True
        """
        return markdown.as_markdown(self.document.rounded(digits))

    def save(self, path: PathLike, *, digits: int | None = None) -> None:
        """Write a file, in the format of its extension. A failed write leaves an old one whole.

        Parameters
        ----------
        path : str or path
            Ending in .xlsx, .docx, .md, .html, .tex, .txt, .csv or .json. Excel, CSV and JSON have
            every row, unrounded. The others have the rows that are printed.
        digits : int, optional
            Decimal places; in Excel, those displayed. Counts stay whole, p-values keep three, and
            a coefficient that would round to 0 gets an exponent.

        Notes
        -----
        In R: the nearest are ``openxlsx::write.xlsx`` and ``flextable::save_as_docx``.

        Examples
        --------
        >>> import tempfile
        >>> from ldastats import LDA, datasets
        >>> summary = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().summary()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     summary.save(f"{folder}/tables.xlsx", digits=2)
        """
        files.write(self.document.rounded(digits), path, files.format_of(path))

    def as_csv(self) -> str:
        """Write every table, whole and unrounded, each under its title, and then the notes.

        Returns
        -------
        str
            Text that a spreadsheet would run as a formula has a leading apostrophe.

        Notes
        -----
        In R: ``write.csv``, for one table.

        Examples
        --------
        >>> Summary("Fit", {"Rows": 150}, [], []).as_csv().split()
        ['Fit', ',value', 'Rows,150']
        """
        return records.as_csv(self.document)

    def as_json(self) -> str:
        """Write every table, whole and unrounded, as strict JSON.

        Returns
        -------
        str
            The `title`, `facts` and `notes`; `tables`, with the `index`, `columns` and `data` of
            each; and `table_notes`, which says which notes qualify which table.

        Notes
        -----
        In R: ``jsonlite::toJSON``.

        Examples
        --------
        >>> import json
        >>> json.loads(Summary("Fit", {"Rows": 150}, [], []).as_json())["facts"]
        {'Rows': 150}
        """
        return records.as_json(self.document)

    __str__ = as_text
    __repr__ = as_text
    _repr_html_ = as_html


def _unused_title(title: str, taken: set[str]) -> str:
    """The title, numbered if need be: a second table under one title would hide the first."""
    candidate = title
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{title} ({number})"
    return candidate
