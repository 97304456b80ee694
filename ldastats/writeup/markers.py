"""The markers of wide data: the predictors that differ most, with their false discovery rates."""

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.leakage import LEAKED
from ldastats._data.sample import Sample
from ldastats._render import apa
from ldastats._render.rich import phrase
from ldastats.fitting.training import Training
from ldastats.inference import descriptives, one_way
from ldastats.writeup import description
from ldastats.writeup.draft import Draft
from ldastats.writeup.functions import Functions
from ldastats.writeup.study import Study

_ROWS = 15
_NAMED = 3
_MOST_CLASS_COLUMNS = 3
_MOST_FUNCTIONS = 2


def add(study: Study, functions: Functions | None, draft: Draft) -> list[str]:
    """Add the table, which ranks the predictors for the whole paper, and give its sentences."""
    record, numbers = study.record, study.numbers
    data, spread = record.training, study.spread
    if record.training.selected and isinstance(record.candidates.source, Sample):
        data = record.candidates
        means, deviations = descriptives.means_and_deviations(data.source)
        spread = (means, deviations)
    if spread is None:
        return []
    plain = one_way.analysis_of_variance(data.counts, *spread, data.schema.worth)
    own = record.capabilities.markers if data is record.training else None
    if own is not None and not len(own.leading()):
        own = None
    shown = np.argsort(-np.nan_to_num(plain.statistics), kind="stable")[:_ROWS]
    ranking = "that differ most between the classes"
    if own is not None:
        shown, ranking = own.leading(_ROWS), "that the model leans on most"
    names = data.schema.worded_names[shown]
    columns: list[tuple[str, list[str]]] = [("Predictor", list(names))]
    notes = [f"These are the {len(shown)} of {len(data.names):,} predictors {ranking}."]
    if len(study.classes) <= _MOST_CLASS_COLUMNS:
        cells = [
            description.measured(study, spread[0][:, each], spread[1][:, each]) for each in shown
        ]
        columns += zip(study.classes, map(list, zip(*cells, strict=True)), strict=True)
        notes.append(phrase("Values are *M* (*SD*)."))
    else:
        columns.append(
            ("Highest in", [study.classes[each] for each in spread[0][:, shown].argmax(axis=0)])
        )
    is_void = data.selected or record.procedure.fills or record.no_tests is LEAKED
    tests = None if is_void else _tests(data, plain)
    if tests is not None:
        symbol = apa.f_symbol(tests.df1, tests.df2)
        columns += [
            (symbol, list(map(numbers.plain, tests.statistics[shown]))),
            (phrase("*p*"), list(map(numbers.small, tests.pvalues[shown]))),
            (phrase("*q*"), list(map(numbers.small, tests.qvalues[shown]))),
        ]
        of_groups = "" if data.schema.grouping is None else " of the groups' means"
        notes.append(
            phrase(
                "*F* is that of a one-way analysis of variance{of_groups}, and *q* is Benjamini "
                "and Hochberg's false discovery rate over all the predictors.",
                of_groups=of_groups,
            )
        )
    if own is not None and own.table.shape[1] <= _MOST_CLASS_COLUMNS:
        prefix = f"{own.table.columns.name}, " if own.table.columns.name else ""
        for heading, column in own.table.iloc[shown].items():
            columns.append((f"{prefix}{heading}", list(map(numbers.plain, column))))
        notes.append(own.means)
    if functions is not None and functions.is_standardised and data is record.training:
        weights = functions.coefficients[shown, :_MOST_FUNCTIONS]
        for number, column in enumerate(weights.T, 1):
            heading = "Coefficient" if functions.count == 1 else f"Coefficient {number}"
            columns.append(
                (heading, [numbers.measured(each, np.abs(weights).max()) for each in column])
            )
        notes.append(
            "A coefficient is the predictor's standardised weight in a discriminant function."
        )
    headings, cells_by_column = zip(*columns, strict=True)
    label = draft.add_table(
        "Leading Markers", headings, list(zip(*cells_by_column, strict=True)), notes
    )
    return [_finding(tests, data.schema.worded_names, shown, label, ranking)]


def _tests(data: Training, of_rows: one_way.Tests) -> one_way.Tests | None:
    """The tests of the rows, or of the means of groups that each lie in one class."""
    sample = data.source
    if data.schema.grouping is None:
        return of_rows if of_rows.df2 > 0 else None
    if not isinstance(sample, Sample) or sample.groups is None:
        return None
    table = sample.groups.class_counts(sample.codes, sample.k)
    if np.count_nonzero(table) > sample.groups.count or sample.groups.count <= sample.k:
        return None
    by_class = (
        pd.DataFrame(sample.x[:]).groupby(sample.groups.codes).mean().groupby(table.argmax(axis=1))
    )
    summaries: list[Array] = [
        each.to_numpy(float) for each in (by_class.size(), by_class.mean(), by_class.std())
    ]
    return one_way.analysis_of_variance(summaries[0], summaries[1], summaries[2])


def _finding(
    tests: one_way.Tests | None, names: pd.Index, shown: Array, label: str, ranking: str
) -> str:
    if tests is None:
        return f"{label} has the predictors {ranking}, without tests."
    found = int(np.count_nonzero(tests.qvalues < apa.LEVEL))
    count = f"{found:,}" if found else "none"
    opening = (
        f"At a false discovery rate of 5%, {count} of the {len(names):,} predictors differed "
        "between the classes"
    )
    if not found:
        return f"{opening}, so those that lead {label} may do so by chance."
    leaders = shown[: min(found, _NAMED)]
    leading = apa.series(list(names[leaders]))
    sentence = f"{opening}. {label} has the predictors {ranking}, led by {leading}."
    if (tests.qvalues[leaders] < apa.LEVEL).all():
        return sentence
    return f"{sentence} A predictor can help the model in combination, and not differ on its own."
