"""The table of M (SD) by class."""

import numpy as np

from ldastats._core.rows import Array
from ldastats._render import apa
from ldastats._render.rich import phrase
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import Study

_MOST_CLASS_COLUMNS = 6
_MOST_PREDICTOR_COLUMNS = 10


def add(study: Study, draft: Draft) -> list[str]:
    """Add the table, and give the sentence that cites it."""
    class_means = study.record.capabilities.class_means
    if study.spread is not None:
        means, deviations = study.spread
        title = "Means and Standard Deviations by Class"
        notes: list[str] = [phrase("Values are *M* (*SD*).")]
    elif class_means is not None:
        means, deviations = class_means.means, None
        title = "Means by Class"
        notes = ["The model does not hold each class's standard deviations."]
    else:
        return []
    has_many_classes = len(study.classes) > _MOST_CLASS_COLUMNS
    positions, cut = study.listed(_MOST_PREDICTOR_COLUMNS if has_many_classes else None)
    names = study.names(positions)
    cells = [
        _cells(study, means[:, position], None if deviations is None else deviations[:, position])
        for position in positions
    ]
    sizes = [apa.count(size) for size in study.record.training.counts]
    notes.append(cut)
    if has_many_classes:
        headings = ["Class", phrase("*n*"), *names]
        rows = [list(row) for row in zip(study.classes, sizes, *cells, strict=True)]
    else:
        headings = ["Predictor", *study.classes]
        rows = [[name, *row] for name, row in zip(names, cells, strict=True)]
        notes.append(_add_tests(study, positions, headings, rows))
        blanks = [""] * (len(headings) - 1 - len(sizes))
        rows.insert(0, [phrase("*n*"), *sizes, *blanks])
    label = draft.add_table(title, headings, rows, notes)
    return [f"{label} describes the predictors in each class."]


def _cells(study: Study, means: Array, deviations: Array | None) -> list[str]:
    """One predictor in every class, all to the same decimal places."""
    measured = study.numbers.measured
    if deviations is None:
        return [measured(mean, np.ptp(means)) for mean in means]
    scale = np.nan_to_num(deviations).max() or np.ptp(means)
    pairs = zip(means, deviations, strict=True)
    return [f"{measured(mean, scale)} ({measured(sd, scale)})" for mean, sd in pairs]


def _add_tests(study: Study, positions: Array, headings: list[str], rows: list[list[str]]) -> str:
    """Add the one-way tests where they hold, and give their note.

    They do not hold for the strongest few of many predictors, since that is a selection.
    """
    if study.canonical is None or not study.has_classical_tests or not study.is_every(positions):
        return ""
    if study.canonical.no_tests is not None:
        return ""
    tests = study.canonical.tables.univariate_tests().iloc[positions]
    if tests["p"].isna().all():
        return ""
    df1, df2 = (apa.count(tests[name].max()) for name in ("df1", "df2"))
    headings += [phrase("*F*({df1}, {df2})", df1=df1, df2=df2), phrase("*p*")]
    for row, statistic, p_value in zip(rows, tests["F"], tests["p"], strict=True):
        row += [study.numbers.plain(statistic), study.numbers.small(p_value)]
    if len(rows) == 1:
        return phrase("*F* is that of a one-way analysis of variance.")
    return phrase(
        "Each *F* is that of a one-way analysis of variance, with no adjustment for the number of "
        "predictors."
    )
