"""One table of a summary, with the interface of statsmodels' `SimpleTable`."""

from collections.abc import Iterator
from functools import cached_property

from ldastats._render import markup, records, text
from ldastats._render.page import Page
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

    def __init__(self, page: Page) -> None:
        self._page = page
        self.title = page.tables[0].title if page.tables else page.title
        self.notes = list(page.notes)

    @cached_property
    def data(self) -> list[list[str]]:
        """The cells as they are displayed, not escaped: the headings, and then each row."""
        if self._page.tables:
            return lay_out(self._page.tables[0]).rows
        return self._page.header_rows()

    def as_text(self) -> str:
        """The table as `Summary.as_text` writes it.

        Returns
        -------
        str
            The title, the rows and the notes.

        Notes
        -----
        In R: ``print``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> "Class means" in res.summary().tables[2].as_text()
        True
        """
        return text.as_text(self._page)

    def as_html(self) -> str:
        """The table as `Summary.as_html` writes it.

        Returns
        -------
        str
            An HTML fragment, with the notes.

        Notes
        -----
        In R: ``knitr::kable(table, "html")``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> "<table" in res.summary().tables[2].as_html()
        True
        """
        return markup.as_html(self._page)

    def as_latex_tabular(self) -> str:
        """The table as `Summary.as_latex` writes it, but with a bold title in place of a caption.

        Returns
        -------
        str
            A LaTeX fragment, with the notes.

        Notes
        -----
        In R: ``knitr::kable(table, "latex")``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> "tabular" in res.summary().tables[2].as_latex_tabular()
        True
        """
        return markup.as_latex(self._page, label=None)

    def as_csv(self) -> str:
        """The table as `Summary.as_csv` writes it: unrounded, under its title.

        Returns
        -------
        str
            The title, the rows and the notes.

        Notes
        -----
        In R: ``write.csv``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.summary().tables[2].as_csv().splitlines()[0]
        'Class means'
        """
        return records.as_csv(self._page)

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self.data)

    def __getitem__(self, position: int) -> list[str]:
        return self.data[position]

    __str__ = as_text
    __repr__ = as_text
    _repr_html_ = as_html
