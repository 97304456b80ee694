"""The search for a system that cannot be called: rows to score there, and knowing them again.

The rows carry no mark but their own order. The first three give each column's range. The last few
repeat earlier ones, chosen by a hash of all the others, of R's file and of the user's promises. So
a table is taken for the search only if it is whole, and was made for this model.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label, TableLike
from ldastats._data.levels import locate
from ldastats._io.writing import PathLike
from ldastats._messages import collected_warnings
from ldastats.inference.decisions import Costs, Threshold
from ldastats.parity.engine.answers import of_rows
from ldastats.parity.engine.domain import Domain, Span, date_form, days
from ldastats.parity.engine.examination import generate
from ldastats.parity.engine.fingerprints import of_column, of_text
from ldastats.parity.engine.overflow import with_limits_of_overflow
from ldastats.parity.engine.privacy import with_needed_columns
from ldastats.parity.engine.promises import Promises, Valid, described, narrowed
from ldastats.parity.engine.running import runner_of_reference
from ldastats.parity.engine.sides import Generated, Reference, Subject
from ldastats.parity.options import TIMEOUT, AuditOptions
from ldastats.parity.references.saved import saved_reference
from ldastats.parity.subjects.plain import of_rows_alone

_LANDMARKS = 3
_REPEATS = 8


def search_rows(
    *,
    r_model: PathLike,
    exog: TableLike,
    r_object: str | None = None,
    r_predict: str | None = None,
    trusted: bool = False,
    rename: Mapping[str, str] | None = None,
    labels: Mapping[Label, Label] | None = None,
    threshold: Threshold | None = None,
    costs: Costs | None = None,
    abstain: float | None = None,
    contrasts: Mapping[str, str] | None = None,
    valid: Valid | None = None,
    timeout: float = TIMEOUT,
) -> pd.DataFrame:
    """The rows of an audit's search, to be scored by a system that Python cannot call.

    Score them there, and give `audit` the scores, with these rows as `exog` and the same `valid`.
    It knows them again if they are whole and in their order.

    Parameters
    ----------
    r_model : path
        The saved R model.
    exog : table
        Rows that show each column's range. None of them is among the rows that are made.
    r_object, r_predict, trusted, rename, labels, contrasts, valid, timeout : optional
        As for `audit`.
    threshold, costs, abstain : optional
        The production rule, next to whose boundaries some of the rows lie.

    Returns
    -------
    DataFrame
        The columns that R reads. Some rows have gaps, unseen levels or values that R cannot score.

    Examples
    --------
    >>> from ldastats import datasets
    >>> search_rows(r_model="absent.rds", exog=datasets.load("iris"))
    Traceback (most recent call last):
    ldastats.exceptions.InputError: ...absent.rds...
    """
    options = AuditOptions(
        exog=exog,
        r_model=r_model,
        r_object=r_object,
        r_predict=r_predict,
        trusted=trusted,
        rename=rename,
        labels=labels,
        threshold=threshold,
        costs=costs,
        abstain=abstain,
        contrasts=contrasts,
        valid=valid,
        timeout=timeout,
    )
    return rows_for(options)


def rows_for(options: AuditOptions) -> pd.DataFrame:
    """`search_rows`, given its options as one value."""
    with collected_warnings():
        subject = of_rows_alone(options.request(is_refit=False))
        reference = saved_reference(options.saved_model(), subject)
        reference.check_usable("No rows were made.")
        policy = options.policy(reference.classes, subject.baseline)
        subject = with_needed_columns(subject, reference)
        generated = generate(subject, reference, policy, options.promises)
    generated.check_answered()
    domain = generated.domain
    # A file or a warehouse cannot tell an empty text from a missing one.
    levels = generated.rows[list(domain.choices)]
    is_blank = levels.map(lambda cell: isinstance(cell, str) and not cell.strip()).any(axis=1)
    coded = pd.concat([domain.landmarks(), generated.rows[~is_blank]], ignore_index=True)
    rows = _with_whole_numbers(domain, domain.typed(coded))
    repeats = rows.iloc[_repeated(rows, reference, options.promises)]
    return pd.concat([rows, repeats], ignore_index=True)


def _with_whole_numbers(domain: Domain, rows: pd.DataFrame) -> pd.DataFrame:
    """Integers stay integers beside their gaps, so that a file has 3 and not 3.0."""
    whole = [name for name, dtype in domain.dtypes.items() if dtype.kind in "iu"]
    return rows.astype(dict.fromkeys(whole, "Int64"))


def _comparable(column: pd.Series, levels: tuple[str, ...]) -> pd.Series:
    """A column in a form that survives a trip through a file."""
    if levels:
        codes, distinct = pd.factorize(column)
        return pd.Series(np.append(locate(distinct, levels), -2)[codes])
    numbers = days(column) if date_form(column) else pd.to_numeric(column, errors="coerce")
    return pd.Series(pd.Series(numbers).to_numpy(np.float32, na_value=np.nan))


def _comparable_rows(rows: pd.DataFrame, reference: Reference) -> pd.DataFrame:
    inputs = {name: hint for name, hint in reference.inputs.items() if name in rows}
    with np.errstate(over="ignore"):
        return pd.DataFrame({name: _comparable(rows[name], inputs[name].levels) for name in inputs})


def _repeated(rows: pd.DataFrame, reference: Reference, promises: Promises) -> Array:
    """The positions of the rows that are repeated after these."""
    assert reference.fingerprint is not None
    hashes = sorted(of_column(column) for _, column in _comparable_rows(rows, reference).items())
    promised = described(dict(sorted(promises.items())))
    digest = of_text(repr([reference.fingerprint.sha256, promised, hashes]))
    return np.frombuffer(bytes.fromhex(digest), ">u4")[:_REPEATS] % len(rows)


def as_a_search(
    subject: Subject, reference: Reference, promises: Promises
) -> tuple[Subject, Reference] | None:
    """The two sides with the given rows as generated ones, if `search_rows` made those rows."""
    rows = subject.rows
    if subject.can_run or rows is None or reference.score is None or len(rows) < 3 * _REPEATS:
        return None
    cells = _comparable_rows(rows, reference).to_numpy(float)
    positions = _repeated(rows[:-_REPEATS], reference, promises)
    is_varied = len(np.unique(np.nan_to_num(cells[positions]), axis=0)) > 1
    if not is_varied or not np.array_equal(cells[positions], cells[-_REPEATS:], equal_nan=True):
        return None
    rows = rows[[name for name in rows if name in reference.inputs]]
    domain = narrowed(_domain_of(rows, reference), promises)
    coded = domain.coded(rows)
    in_r = runner_of_reference(reference.score, domain)
    answers = with_limits_of_overflow(in_r, coded, of_rows(reference.answers))
    # The model's scale was checked against the real rows, when these were made.
    searched = replace(
        reference, answers={}, generated=Generated(domain, coded, answers), doubts=()
    )
    return replace(subject, rows=None, actual=None), searched


def _domain_of(rows: pd.DataFrame, reference: Reference) -> Domain:
    """The domain that rows were made from, which the first of them show."""
    domain = Domain.of(rows, reference.inputs)
    coded = domain.coded(rows)
    columns = dict(domain.columns)
    for name, span in domain.spans.items():
        typical, low, high = coded[name][:_LANDMARKS]
        is_whole = not np.nansum(coded[name] % 1)
        columns[name] = Span(low, max(high, low + span.step), typical, is_whole, span.dates)
    return replace(domain, columns=columns)
