"""The `parity_regression` fixture and the `--parity-record` flag.

pytest loads this wherever ldastats is installed, so it imports nothing slow until a test uses it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from hashlib import sha256
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pytest

from ldastats.exceptions import InputError, UnavailableError

if TYPE_CHECKING:
    from ldastats._data.containers import ColumnLike, TableLike
    from ldastats._io.writing import PathLike
    from ldastats.inference.decisions import Costs, Threshold
    from ldastats.parity.subjects import Scorer

__all__ = ["ParityRegression"]

_FLAG = "--parity-record"
_LONGEST_NAME = 100  # which leaves room for its folders within the 260 characters of Windows
_HASH_LENGTH = 12


class ParityRegression:
    """What the `parity_regression` fixture gives a test.

    Parameters
    ----------
    stem : Path
        The path of the test's recording, without its extension.
    record_again : bool
        Whether ``--parity-record`` was given.

    Notes
    -----
    In R: the nearest is a snapshot test of testthat.

    Examples
    --------
    >>> def test_scoring(parity_regression):
    ...     parity_regression.check(score, r_model="approved.rds", exog=read_rows)
    """

    def __init__(self, stem: Path, record_again: bool) -> None:
        self._stem = stem
        self._record_again = record_again
        self._unnamed_checks = 0

    def check(
        self,
        model: Scorer,
        *,
        r_model: PathLike | None = None,
        exog: TableLike | Callable[[], TableLike] | None = None,
        endog: ColumnLike | None = None,
        threshold: Threshold | None = None,
        costs: Costs | None = None,
        abstain: float | None = None,
        tolerances: Mapping[str, float] | None = None,
        basename: str | None = None,
        fullpath: PathLike | None = None,
        **record_options: Any,
    ) -> None:
        """Fail the test unless the model gives the answers in the test's recording.

        If there is no recording, it is made and the test fails, so that CI cannot pass on one
        that was never committed. ``pytest --parity-record`` makes it again. Both need R.

        Parameters
        ----------
        model : results, estimator, function, DataFrame or Series
            Whatever `parity.audit` takes.
        r_model : path, optional
            The approved R model. It need not be there once it is recorded. If it is there and is
            no longer the file that was recorded, the test fails.
        exog : table or function, optional
            The rows, or a function that reads them. With `r_model` that is called only to record.
        endog, threshold, costs, abstain, tolerances : optional
            As for `parity.record`.
        basename : str, optional
            The recording's name, in a folder named after the test's module. The default is the
            test's name.
        fullpath : path, optional
            The recording, such as one from ``ldastats record``, if it is elsewhere.
        **record_options
            The other arguments of `parity.record`, such as `trusted`, `rename` and `labels`.

        Notes
        -----
        In R: the nearest is testthat's ``expect_snapshot_value``.

        Examples
        --------
        >>> def test_scoring(parity_regression):
        ...     parity_regression.check(score, fullpath="reference.json", threshold=0.2)
        """
        __tracebackhide__ = True
        import pandas as pd

        from ldastats.parity import regression

        path = self._path(basename, fullpath)
        # A misspelt option would otherwise go unseen until the next recording.
        signature(regression.record).bind(model, path, **record_options)
        shared: dict[str, Any] = {
            "threshold": threshold,
            "costs": costs,
            "abstain": abstain,
            "tolerances": tolerances,
            "valid": record_options.pop("valid", None),
        }
        is_new = not path.exists()
        is_recording = is_new or self._record_again
        rows: dict[str, Any] = {}
        # A table of scores is paired with the recorded rows by the labels of the user's own.
        needs_rows = r_model is None or isinstance(model, pd.DataFrame | pd.Series)
        if is_recording or needs_rows:
            rows = {"endog": endog, "exog": exog() if callable(exog) else exog}
        if is_recording:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                regression.record(model, path, r_model=r_model, **rows, **shared, **record_options)
            except UnavailableError as error:
                raise AssertionError(
                    f"{path} was not written. {error} Run pytest {_FLAG} where R is."
                ) from None
        elif r_model is not None and regression.has_changed(r_model, path):
            raise AssertionError(
                f"{r_model} is not the file that {path} was recorded from. If it is the approved "
                f"model now, run pytest {_FLAG}."
            )
        regression.assert_matches(model, path, **(rows if needs_rows else {}), **shared)
        if is_new and not self._record_again:
            raise AssertionError(
                f"There was no recording, so {path} was written. The model matches it. Commit it, "
                "and run the test again."
            )

    def _path(self, basename: str | None, fullpath: PathLike | None) -> Path:
        """The recording's file. A test's second check, if it has no name, is numbered."""
        if basename is not None and fullpath is not None:
            raise InputError("basename and fullpath each name the recording.", "Give one of them.")
        if fullpath is not None:
            return Path(fullpath)
        if basename is not None:
            return self._stem.parent / f"{basename}.json"
        self._unnamed_checks += 1
        number = f".{self._unnamed_checks}" if self._unnamed_checks > 1 else ""
        return self._stem.with_name(f"{self._stem.name}{number}.json")


def _stem_for(test: str, folder: Path) -> Path:
    """Where a test's recording is or will be, under a name that is its own on any system."""
    # Escaped rather than replaced, so that two parameters cannot come to share a file.
    plain = quote(test, safe="[]")
    hashed = f"{plain[:_LONGEST_NAME]}-{sha256(plain.encode()).hexdigest()[:_HASH_LENGTH]}"
    taken = {path.stem for path in folder.glob("*.json")}
    if plain in taken:
        return folder / plain
    # The usual disks of macOS and Windows ignore case.
    has_twin = plain.lower() in map(str.lower, taken)
    needs_hash = hashed in taken or has_twin or len(plain) > _LONGEST_NAME
    return folder / (hashed if needs_hash else plain)


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the flag that records again."""
    parser.getgroup("ldastats").addoption(
        _FLAG,
        action="store_true",
        help="record R's answers again for each test that uses parity_regression (needs R)",
    )


@pytest.fixture
def parity_regression(request: pytest.FixtureRequest) -> ParityRegression:
    """Check a scorer against a recording of R's answers, which is kept beside the test."""
    name = request.node.nodeid.partition("::")[2].replace("::", ".")
    stem = _stem_for(name, request.path.with_suffix(""))
    return ParityRegression(stem, request.config.getoption(_FLAG))
