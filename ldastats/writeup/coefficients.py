"""The coefficients of a model that has no discriminant functions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data import wording
from ldastats._render import apa
from ldastats._render.rich import phrase
from ldastats._render.table import Table, lay_out
from ldastats.exceptions import UnavailableError
from ldastats.fitting.capabilities import Likelihood, need
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import MOST_PREDICTOR_COLUMNS, Study

_MOST_ROWS = 60


def add(study: Study, draft: Draft) -> list[str]:
    """Add the model's own tables, and give the sentences that report them."""
    record = study.record
    if record.capabilities.likelihood is not None:
        return _by_likelihood(study, record.capabilities.likelihood, draft)
    if not record.description.shows_tables:
        return []
    tables = record.estimator.tables(record.estimate, record.training)
    labels = [_own_table(study, table, draft) for table in tables if len(table.frame) > 1]
    markers = record.capabilities.markers
    if markers is not None and not study.is_wide and len(shown := markers.leading()):
        frame = markers.table.iloc[shown].set_axis(study.names(shown))
        table = Table(markers.title, frame, caption=markers.means, corner="Predictor")
        labels.append(_own_table(study, table.whole(), draft, is_ranked=True))
    return [f"The fitted model is in {apa.series(labels)}."] if labels else []


def _own_table(study: Study, table: Table, draft: Draft, *, is_ranked: bool = False) -> str:
    """A table of the summary, with the strongest predictors if it has a row for each."""
    schema = study.record.schema
    frame = table.frame
    cut = ""
    if not is_ranked and (frame.index.equals(schema.terms) or frame.index.equals(schema.names)):
        positions, cut = study.listed()
        has_constant = len(frame) > len(schema.names)
        frame = frame.iloc[_after_constant(positions) if has_constant else positions]
        frame = frame.set_axis(["Constant"] * has_constant + list(study.names(positions)))
        table = replace(table, frame=frame, corner="Predictor").whole()
    grid = lay_out(replace(table, digits=study.numbers.places))
    notes = [grid.caption, *table.notes, cut]
    return draft.add_table(grid.title, grid.rows[0], grid.rows[1:], notes)


def _after_constant(positions: Array) -> Array:
    """The rows of the constant and of some predictors, in a table that starts with the constant."""
    return np.append(0, positions + 1)


def _by_likelihood(study: Study, likelihood: Likelihood, draft: Draft) -> list[str]:
    if not likelihood.has_maximum:
        return ["No maximum of the likelihood was found, so no coefficients are reported."]
    numbers = study.numbers
    fit = phrase("McFadden's *R*² = {value}", value=numbers.bounded(likelihood.pseudo_r_squared))
    if study.has_classical_tests:
        nobs, worth = study.record.schema.nobs, study.record.schema.worth
        statistic, p_value = likelihood.ratio * worth, likelihood.p_value(worth)
        overall = phrase(
            "Against a model with no predictors, the likelihood ratio gave {test}, and {fit}.",
            test=numbers.chi_square(statistic, likelihood.df, nobs, p_value),
            fit=fit,
        )
    else:
        overall = phrase("On the training data, {fit}.", fit=fit)
    base = need(study.record.capabilities.log_odds).baseline
    if len(study.classes) == 2 and study.event is not None:
        base = 1 - study.event
    others = [position for position in range(len(study.classes)) if position != base]
    positions, _ = study.listed()
    if len(others) * (len(positions) + 1) > _MOST_ROWS:
        label = _odds_ratio_matrix(study, base, others, draft)
    else:
        label = _odds_ratio_table(study, base, others, draft)
    which = study.named_class(others[0]) if len(others) == 1 else "each class"
    against = study.named_class(base)
    return [
        overall,
        f"{label} gives the odds ratios for {which} against {against}.",
        *_of_whole_terms(study),
    ]


def _of_whole_terms(study: Study) -> Iterator[str]:
    """One Wald test for each factor or other term that has several columns."""
    schema, numbers = study.record.schema, study.numbers
    log_odds = need(study.record.capabilities.log_odds)
    terms = [term for term in schema.design.whole_terms if len(term.columns) > 1]
    for term in terms if log_odds.no_inference is None and not study.is_wide else ():
        chosen = np.eye(len(schema.terms))[np.array(term.columns) + 1]
        try:
            test = log_odds.wald_test(np.kron(np.eye(len(log_odds.others)), chosen), None, True)
        except UnavailableError:
            continue
        degrees = len(term.columns) * len(log_odds.others)
        symbol = apa.f_symbol(degrees, log_odds.df) if log_odds.uses_t else f"χ²({degrees})"
        if not np.isnan(test.pvalue):
            yield phrase(
                "As a whole, and given the other predictors, {name} gave Wald's {symbol} = "
                "{value}, {p}.",
                name=wording.of_term(
                    schema.design, schema.design.columns[term.columns[0]], schema.labels
                ),
                symbol=symbol,
                value=numbers.plain(float(test.statistic)),
                p=numbers.p(float(test.pvalue)),
            )


def _ratio(study: Study, log_odds: float, beside: Sequence[float] = ()) -> str:
    """An odds ratio, with the places that tell it from 1 when its predictor's unit is small.

    It has as many places as the ratios of any log-odds `beside` it need.
    """
    all_log_odds = np.array([log_odds, *beside])
    with np.errstate(over="ignore"):
        ratios = np.exp(all_log_odds)
    scale = min(max(ratios.min(), ratios[0] / 10), 10 * np.abs(all_log_odds).max())
    return study.numbers.measured(float(ratios[0]), float(scale))


def _tested_cells(study: Study, row: pd.Series) -> list[str]:
    """B, SE, the statistic, p, the odds ratio and its interval."""
    numbers = study.numbers
    coefficient, error, statistic, p_value, lower, upper = row
    ratio = partial(_ratio, study, beside=(coefficient, lower, upper))
    return [
        numbers.measured(coefficient, error),
        numbers.measured(error),
        numbers.plain(statistic),
        numbers.small(p_value),
        ratio(coefficient),
        apa.interval(ratio(lower), ratio(upper)),
    ]


def _odds_ratio_table(study: Study, base: int, others: list[int], draft: Draft) -> str:
    log_odds = need(study.record.capabilities.log_odds)
    positions, cut = study.listed()
    is_whole = study.is_every(positions)
    has_tests = log_odds.no_inference is None and is_whole
    terms = _after_constant(positions)
    rows = []
    for other in others:
        if has_tests:
            table = log_odds.pair_table(other, base, apa.LEVEL).iloc[terms]
            cells = [_tested_cells(study, row) for _, row in table.iterrows()]
            cells[0][-2:] = ["", ""]  # the constant is not a ratio
        else:
            coefficients = log_odds.coefficients(base)[terms, other]
            cells = [[study.numbers.measured(each), _ratio(study, each)] for each in coefficients]
            cells[0][-1] = ""
        if len(others) > 1:
            contrast = phrase(
                "*{one} vs. {base}*", one=study.classes[other], base=study.classes[base]
            )
            rows.append([contrast, *[""] * len(cells[0])])
        names = ["Constant", *study.names(positions)]
        rows += [[name, *row] for name, row in zip(names, cells, strict=True)]
    statistic = "t" if log_odds.uses_t else "z"
    symbols = ["B", "SE", statistic, "p", "OR"] if has_tests else ["B", "OR"]
    headings = ["Predictor", *(phrase("*{symbol}*", symbol=symbol) for symbol in symbols)]
    notes = [
        phrase(
            "*B* is the change in the log-odds of {which} against {base} for one unit of a "
            "predictor, or for a level against its reference, with the others fixed. *OR* = odds "
            "ratio.",
            which=study.classes[others[0]] if len(others) == 1 else "a class",
            base=study.classes[base],
        ),
        cut,
    ]
    if any(len(parts) > 1 for parts in study.record.schema.design.columns):
        notes.append(
            "For a predictor that is in an interaction, that holds only where the other is 0, or "
            "at its reference level."
        )
    if has_tests:
        headings.append("95% CI")
        notes.append("CI = Wald confidence interval of the odds ratio.")
        if log_odds.group_count is not None:
            notes.append("Standard errors are from the jackknife over groups.")
        elif log_odds.cov_type == "jackknife":
            notes.append("Standard errors are from the jackknife.")
        if log_odds.uses_t:
            notes.append(phrase("Each *t* has {df} degrees of freedom.", df=apa.count(log_odds.df)))
    return draft.add_table("Coefficients and Odds Ratios", headings, rows, notes)


def _odds_ratio_matrix(study: Study, base: int, others: list[int], draft: Draft) -> str:
    """The odds ratios alone, when a row for each class and predictor would fill pages."""
    positions, cut = study.listed(MOST_PREDICTOR_COLUMNS)
    slopes = need(study.record.capabilities.log_odds).coefficients(base)[positions + 1]
    rows = [
        [study.classes[other], *(_ratio(study, slope) for slope in slopes[:, other])]
        for other in others
    ]
    note = (
        f"Each is the odds ratio of a class against {study.classes[base]} for one unit of a "
        "predictor, with the others fixed."
    )
    return draft.add_table("Odds Ratios", ["Class", *study.names(positions)], rows, [note, cut])
