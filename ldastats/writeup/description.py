"""The table that describes each class: M (SD) of a measurement, and n (%) of a factor's levels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ldastats._core.rows import Array
from ldastats._data import wording
from ldastats._data.design import Part, Term
from ldastats._data.formula import Variable
from ldastats._render import apa
from ldastats._render.rich import joined, phrase
from ldastats.inference import one_way
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import MOST_PREDICTOR_COLUMNS, Study

MOST_CLASS_COLUMNS = 6
_INDENT = "\N{EM SPACE}"


@dataclass(frozen=True)
class _Line:
    """A row of the table. `position` is that of the predictor that it shows, if it shows one."""

    label: str
    cells: list[str]
    position: int | None = None
    is_counted: bool = False
    counts: Array | None = None  # levels x classes, if the row stands for a whole factor


def add(study: Study, draft: Draft) -> list[str]:
    """Add the table, and give the sentence that cites it."""
    class_means = study.record.capabilities.class_means
    if study.spread is not None:
        means, deviations = study.spread
    elif class_means is not None:
        means, deviations = class_means.means, None
    else:
        return []
    lines = list(_lines(study, means, deviations))
    kinds = {line.is_counted for line in lines}
    values = [phrase("*M*" if deviations is None else "*M* (*SD*)")] * (False in kinds)
    values += [phrase("*n* (%)")] * (True in kinds)
    notes: list[str] = [phrase("Values are {values}.", values=joined(values, " or "))]
    title = "Means by Class" if deviations is None else "Means and Standard Deviations by Class"
    title = "The Predictors by Class" if True in kinds else title
    sizes = [apa.count(size) for size in study.record.training.counts]
    if len(study.classes) > MOST_CLASS_COLUMNS:
        return [_add_turned(study, draft, title, lines, sizes, notes)]
    headings = ["Predictor", *study.classes]
    rows = [[line.label, *line.cells] for line in lines]
    if deviations is not None:
        notes += _add_tests(study, lines, headings, rows)
    rows.insert(0, [phrase("*n*"), *sizes, *[""] * (len(headings) - 1 - len(sizes))])
    label = draft.add_table(title, headings, rows, notes)
    return [f"{label} describes the predictors in each class."]


def _add_turned(
    study: Study, draft: Draft, title: str, lines: list[_Line], sizes: list[str], notes: list[str]
) -> str:
    """With a row for each of many classes, and so a column for only some predictors."""
    by_position = {line.position: line for line in lines}
    positions, cut = study.listed(MOST_PREDICTOR_COLUMNS)
    shown = np.array([position for position in positions if position in by_position], int)
    columns = [by_position[position].cells for position in shown]
    rows = [list(row) for row in zip(study.classes, sizes, *columns, strict=True)]
    label = draft.add_table(
        title, ["Class", phrase("*n*"), *study.names(shown)], rows, [*notes, cut]
    )
    which = "the predictors"
    if not study.is_every(positions):
        which = f"{len(shown)} of the {len(study.record.training.names)} predictors"
    return f"{label} describes {which} in each class."


def _lines(study: Study, means: Array, deviations: Array | None) -> Iterator[_Line]:
    design = study.record.schema.design
    terms = design.whole_terms
    alone = [
        term for term in terms if not design.columns or len(design.columns[term.columns[0]]) == 1
    ]
    for term in alone or terms:  # the mean of an interaction says little
        parts = [design.columns[column][0] for column in term.columns if design.columns and alone]
        if parts and (variable := design.variables[parts[0].variable]).levels is not None:
            yield from _of_factor(study, variable, term, parts, means)
            continue
        for position, name in zip(term.columns, study.names(np.array(term.columns)), strict=True):
            if study.is_binary[position]:
                counts = (
                    np.array([means[:, position], 1 - means[:, position]])
                    * study.record.training.counts
                )
                yield _Line(f"{name} = 1", _counted(study, counts[0]), position, True, counts)
            else:
                spread = None if deviations is None else deviations[:, position]
                yield _Line(name, measured(study, means[:, position], spread), position)


def _of_factor(
    study: Study, variable: Variable, term: Term, parts: list[Part], means: Array
) -> Iterator[_Line]:
    """The counts of its levels, which the means of its columns give, whatever their coding."""
    assert variable.levels is not None
    assert variable.coding is not None
    sizes = study.record.training.counts
    count = len(variable.levels)
    coding = (np.eye(count) if parts[0].full else variable.coding)[
        :, [part.column for part in parts]
    ]
    system = np.vstack([np.ones(count), coding.T])
    positions = {
        wording.level_of(variable, part): column
        for part, column in zip(parts, term.columns, strict=True)
    }
    if np.linalg.matrix_rank(system) < count:  # a selection has kept only some of its columns
        for level, position in positions.items():
            if level is not None:
                name = study.names(np.array([position]))[0]
                yield _Line(name, _counted(study, means[:, position] * sizes), position, True)
        return
    averages = np.vstack([np.ones(len(sizes)), means[:, list(term.columns)].T])
    counts = np.maximum(np.linalg.lstsq(system, averages, None)[0] * sizes, 0).round(6)
    name = wording.of_variable(variable, study.record.schema.labels)
    yield _Line(name, [""] * len(sizes), None, True, counts)
    for level, label in enumerate(variable.levels):
        yield _Line(f"{_INDENT}{label}", _counted(study, counts[level]), positions.get(level), True)


def _counted(study: Study, counts: Array) -> list[str]:
    return list(map(study.numbers.count_and_percent, counts.round(6), study.record.training.counts))


def measured(study: Study, means: Array, deviations: Array | None) -> list[str]:
    """One predictor in every class, all to the same decimal places."""
    written = study.numbers.measured
    if deviations is None:
        return [written(mean, np.ptp(means)) for mean in means]
    scale = np.nan_to_num(deviations).max() or np.ptp(means)
    pairs = zip(means, deviations, strict=True)
    return [f"{written(mean, scale)} ({written(sd, scale)})" for mean, sd in pairs]


def _add_tests(
    study: Study, lines: list[_Line], headings: list[str], rows: list[list[str]]
) -> list[str]:
    """For a classical model, add a test of each measurement and whole factor. Give their notes."""
    record, numbers = study.record, study.numbers
    schema = record.schema
    assert study.spread is not None
    tests = one_way.analysis_of_variance(schema.counts, *study.spread, schema.worth)
    parts = record.capabilities
    is_gaussian = getattr(parts.covariance_tests, "describes_the_rule", False)
    is_classical = not record.description.no_tests and (is_gaussian or parts.likelihood is not None)
    if not (study.has_classical_tests and is_classical) or tests.df2 <= 0:
        return []
    symbol = apa.f_symbol(tests.df1, tests.df2)
    has_counts = any(line.is_counted for line in lines)
    headings += ["Test" if has_counts else symbol, phrase("*p*")]
    notes: dict[str, None] = {}
    for line, row in zip(lines, rows, strict=True):
        if line.counts is not None and schema.whole_weights:
            test = one_way.association(line.counts)
            row += [f"χ²({test.df}) = {numbers.plain(test.statistic)}", numbers.small(test.p_value)]
            notes["χ² is Pearson's test of a whole factor."] = None
            if test.is_simulated:
                notes[phrase("Where its expected counts are small, *p* is by simulation.")] = None
        elif line.is_counted or line.position is None:
            row += ["", ""]
        else:
            statistic = numbers.plain(tests.statistics[line.position])
            row.append(joined([symbol, "=", statistic]) if has_counts else statistic)
            row.append(numbers.small(tests.pvalues[line.position]))
            notes[phrase("*F* is that of a one-way analysis of variance.")] = None
    if sum(bool(row[-1]) for row in rows) > 1:
        notes["The tests are not adjusted for their number."] = None
    return list(notes)
