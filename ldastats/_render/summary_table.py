"""One table of a summary, in each of its forms."""

from collections.abc import Iterator
from functools import cached_property

from ldastats._io.records import moved
from ldastats._render import html, latex, records, text
from ldastats._render.document import Document
from ldastats._render.table import lay_out


class SummaryTable:
    """The header or one table of a `Summary`, with every row and with the notes that qualify it.

    Like statsmodels' ``SimpleTable``, it prints, and is a sequence of its rows. It is made by
    `Summary.tables`.

    Attributes
    ----------
    title : str
    notes : list of str
        Whatever qualifies this table. Every format includes them.

    Notes
    -----
    In R: one element of a summary, such as ``summary(fit)$coefficients``.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> summary = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().summary()
    >>> table = summary.tables[1]
    >>> table.title, table.data[:2]
    ('Classes', [['class', 'count', 'prior'], ['setosa', '50', '0.3333']])
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self.title = document.tables[0].title if document.tables else document.title
        self.notes = list(document.notes)

    @cached_property
    def data(self) -> list[list[str]]:
        """The cells as they are displayed, not escaped: the headings, and then each row."""
        if self._document.tables:
            return lay_out(self._document.tables[0]).rows
        return self._document.header_rows()

    def as_text(self) -> str:
        """The table as `Summary.as_text` writes it."""
        return text.as_text(self._document)

    def as_html(self) -> str:
        """The table as `Summary.as_html` writes it."""
        return html.as_fragment(self._document)

    def as_latex_tabular(self) -> str:
        """The table as `Summary.as_latex` writes it, with a bold title in place of a caption."""
        return latex.as_latex(self._document, label=None)

    def as_csv(self) -> str:
        """The table as `Summary.as_csv` writes it: unrounded, under its title."""
        return records.as_csv(self._document)

    def __setstate__(self, state: dict[str, object]) -> None:
        if "_page" in state:  # as a pickle of version 2 has it
            old = vars(state.pop("_page"))
            state["_document"] = Document(old["title"], old["tables"], old["facts"], old["notes"])
        vars(self).update(state)

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self.data)

    def __getitem__(self, position: int) -> list[str]:
        return self.data[position]

    __str__ = as_text
    __repr__ = as_text
    _repr_html_ = as_html


moved.admit_pickles("_render.")  # a pickled table imports no model
