"""The header, tables and notes of a model's summary."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._checks import check_fraction
from ldastats._core.limits import TooLarge
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats._render import apa
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting import means, prediction
from ldastats.fitting.axes import Axes
from ldastats.fitting.capabilities import ClassMeans, Markers, need
from ldastats.fitting.classical import CanonicalAnalysis, CovarianceTests
from ldastats.fitting.estimator import PValue
from ldastats.fitting.grouped import DEPENDENT_ROWS
from ldastats.fitting.options import Value, declarations
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.ranks import Ranks
from ldastats.fitting.standard_errors import SummedCovariance
from ldastats.fitting.training import FOURTH_POWERS_TOTAL
from ldastats.inference.confusion import Confusion
from ldastats.inference.log_odds import LogOdds, Uncertainty
from ldastats.resampling.usual import usual_confusion
from ldastats.summaries import descriptives, gaussian_tables, strength
from ldastats.summaries.tuning_table import tuning_table

_MOST_LOG_ODDS_TABLES = 6
_PURPOSE_OF_LOG_ODDS = (
    "For effects, as in a logistic regression: what one unit of a predictor adds to the log-odds "
    "of a class, with the others fixed."
)
_PURPOSE_OF_AXES = "For comparing with R: these are MASS's axes."


def summarize(record: FitRecord, *, full: bool = False, alpha: float = 0.05) -> Summary:
    """The summary of a fit. `full` adds the tables of SAS and SPSS, from question to detail."""
    check_fraction("alpha", alpha)
    parts = record.capabilities
    _take_totals_together(record)
    notes = [*record.notes, *gaussian_tables.doubts(record)]
    test = _test_of_means(record)
    if isinstance(test, pd.Series) and (doubt := means.doubt_about(record, test)):
        notes.append(doubt)
    if record.schema.grouping is not None and parts.log_odds is not None:
        notes.append(DEPENDENT_ROWS)
    classes = []
    if parts.class_means is not None:
        classes = _class_tables(record, parts.class_means)
    elif record.estimator.uses_prior:
        classes = [_counts_and_priors(record, {})]
    axes = _axis_tables(record, parts.axes) if parts.axes is not None and parts.axes.count else []
    own = [
        _ranked(record, table)
        for table in record.estimator.tables(record.estimate, record.training)
    ]
    if parts.markers is not None:
        own.append(_markers_table(parts.markers))
    if record.trial is not None:
        own.append(tuning_table(record))
    log_odds = [] if parts.log_odds is None else _log_odds_tables(record, parts.log_odds, alpha)
    wide = [] if full else gaussian_tables.wide_tables(record, notes)
    confusions = _confusions(record, notes)
    counts = [each.as_table(alpha, beside=place > 0) for place, each in enumerate(confusions)]
    tables = [*classes, *axes, *own, *log_odds, *wide, *counts]
    if full:
        more = gaussian_tables.full_tables(record, notes)
        tables = [
            *classes,
            *more.whether_classes_differ,
            *more.what_separates_them,
            *counts,
            *map(_rates_table, confusions),
            *more.each_predictor_and_pair,
            *_with_purpose(log_odds, _PURPOSE_OF_LOG_ODDS),
            *more.scoring_by_hand,
            *_with_purpose(axes, _PURPOSE_OF_AXES),
            *own,
            *more.assumptions,
        ]
    return Summary(record.estimator.title, _facts(record), tables, list(dict.fromkeys(notes)))


def _take_totals_together(record: FitRecord) -> None:
    """Use the model's shortcut to the summary's totals, unless the dearest are already known."""
    shortcut = record.capabilities.summary_totals
    known = record.totals.known
    if shortcut is None or FOURTH_POWERS_TOTAL in known or not record.training.source.has_rows:
        return
    with suppress(UnavailableError):  # each total's own pass then gives the reason
        known.update({**shortcut(), **known})


def _ranked(record: FitRecord, table: Table) -> Table:
    """A model's own table. If it is cut and has a row for each term, the strongest lead."""
    if table.rank is not None or not table.frame.index.equals(record.schema.terms):
        return table
    return replace(table, rank=strength.after_constant(strength.of_means(record)))


def _markers_table(markers: Markers) -> Table:
    leading = markers.leading()
    caption = markers.means
    if markers.is_sparse:
        caption += f" {len(leading):,} of {len(markers.sizes):,} predictors remain."
    rows = strength.rows_shown(len(leading))
    return Table(markers.title, markers.table.iloc[leading], caption=caption, most_rows=rows)


def _with_purpose(tables: list[Table], purpose: str) -> list[Table]:
    """The tables, with the first saying what their kind of coefficient is for."""
    first = [replace(table, caption=f"{purpose} {table.caption}".strip()) for table in tables[:1]]
    return first + tables[1:]


def _rates_table(confusion: Confusion) -> Table:
    title = f"{confusion.title} rates"
    return Table(title, confusion.rates, {"count": "count"}, notes=confusion.notes)


def counts_of(record: FitRecord) -> pd.Series:
    """The rows in each class."""
    schema = record.schema
    counts = schema.counts.astype(np.int64 if schema.whole_weights else float)
    return pd.Series(counts, schema.class_index, name="count")


def _facts(record: FitRecord) -> dict[str, object]:
    classes, predictors = record.training.shape
    facts: dict[str, object] = {
        "Dep. Variable": record.schema.response.name,
        "No. Observations": record.schema.nobs,
        "No. Classes": classes,
        "No. Predictors": predictors,
    }
    for name, value in record.estimator.facts(record.estimate, record.training).items():
        if not isinstance(value, PValue):
            facts[name] = value
        elif record.no_tests is None:
            facts[name] = float(value)
    for name, declared in declarations(record.estimator).items():
        value = getattr(record.estimator, name)
        if declared.stated == "always" and isinstance(value, Value):
            facts.setdefault(apa.capitalised(declared.label), value)
    log_odds, grouping = record.capabilities.log_odds, record.schema.grouping
    if log_odds is not None and log_odds.no_inference is None:
        facts["Covariance Type"] = "jackknife over groups" if grouping else log_odds.cov_type
    canonical = record.capabilities.canonical
    if isinstance(canonical, CanonicalAnalysis) and canonical.no_tests is None:
        wilks = canonical.tables.multivariate_tests().iloc[0]
        facts["Wilks' lambda"] = wilks["value"]
        if canonical.dependent_rows is None:
            facts["F-statistic"] = wilks["F"]
            facts["Prob (F-statistic)"] = wilks["p"]
    test = _test_of_means(record)
    if isinstance(test, pd.Series):
        facts |= {"Welch-James F": test["F"], "Prob (Welch-James)": test["p"]}
    if grouping is not None:
        facts |= {"Groups": grouping.name, "No. Groups": grouping.count}
    return facts


def _test_of_means(record: FitRecord) -> pd.Series | Note | None:
    """Welch and James's test, for a fit that has a classical test of the same."""
    parts = record.capabilities
    has_errors = parts.log_odds is not None and not isinstance(parts.log_odds.uncertainty, Note)
    is_ordinary = has_errors or isinstance(parts.covariance_tests, CovarianceTests)
    return means.welch_james(record) if is_ordinary else None


def _counts_and_priors(record: FitRecord, more_columns: Mapping[str, Array]) -> Table:
    classes = pd.DataFrame({"count": counts_of(record), "prior": record.prior, **more_columns})
    return Table("Classes", classes.rename_axis("class"), {"count": "count"})


def _class_tables(record: FitRecord, class_means: ClassMeans) -> list[Table]:
    training = record.training
    table = pd.DataFrame(class_means.means.T, training.names, training.classes)
    return [
        _counts_and_priors(record, class_means.columns),
        Table(
            "Class means",
            table,
            beside=True,
            most_rows=strength.rows_shown(len(table)),
            rank=strength.of_means(record),
        ),
    ]


def _axis_tables(record: FitRecord, axes: Axes) -> list[Table]:
    importance = strength.of_axes(record)
    trace = pd.DataFrame({"svd": axes.svd, "proportion": axes.proportion_of_trace})
    rows = strength.rows_shown(len(axes.names))
    return [
        Table("Discriminant coefficients", axes.scaling, most_rows=rows, rank=importance),
        Table("Proportion of trace", trace, {"proportion": ".4f"}, beside=True),
    ]


def _log_odds_tables(record: FitRecord, log_odds: LogOdds, alpha: float) -> list[Table]:
    """A table for each class, or one matrix if there are many classes or no standard errors."""
    params = log_odds.params()
    baseline = log_odds.classes[log_odds.baseline]
    title = f"Log-odds against {baseline}"
    rows = strength.ROWS_OF_A_LONG_TABLE
    slopes = log_odds.coefficients(log_odds.baseline)[1:]
    rank = strength.after_constant(strength.of_slopes(record, slopes))
    if log_odds.no_inference is not None:
        notes = (log_odds.no_inference,)
        return [Table(title, params, most_rows=rows, rank=rank, notes=notes)]
    if params.shape[1] > _MOST_LOG_ODDS_TABLES:
        caption = "In Python, log_odds(a, b) gives the errors, tests and intervals of any pair."
        return [Table(title, params, caption=caption, most_rows=rows, rank=rank)]
    errors = log_odds.bse().to_numpy()
    tables = []
    for position, label in enumerate(params.columns):
        frame = log_odds.table(params.to_numpy()[:, position], errors[:, position], alpha)
        statistic, p_value = frame.columns[2:4]
        clarity = np.nan_to_num(np.abs(frame[statistic].to_numpy()[1:]))
        tables.append(
            Table(
                f"Log-odds of {label} against {baseline}",
                frame,
                formats={statistic: ".3f", p_value: "p"},
                rank=np.append(np.inf, clarity) if clarity.any() else rank,
                headings={"lower": f"[{alpha / 2:g}", "upper": f"{1 - alpha / 2:g}]"},
                notes=log_odds.caveats,
            )
        )
    return tables


def _confusions(record: FitRecord, notes: list[Note]) -> list[Confusion]:
    """The training and validation tables, as far as they can be had. A note says why not."""
    confusions = []
    try:
        confusions.append(prediction.training_confusion(record))
        confusions.append(usual_confusion(record))
    except UnavailableError as error:
        notes.append(error.note.after("No validation is shown.") if confusions else error.note)
    return confusions


def keep_totals(record: FitRecord) -> None:
    """Take every sum over the rows that the summary needs, so that it can do without them."""
    parts = record.capabilities
    _take_totals_together(record)
    _confusions(record, [])
    with suppress(UnavailableError):
        descriptives.by_class(record)
    if isinstance(test := means.welch_james(record), pd.Series):
        means.doubt_about(record, test)
    if parts.distances is not None and isinstance(record.training.source, Sample):
        with suppress(UnavailableError):
            Ranks.of(record)
    uncertainty = parts.log_odds and parts.log_odds.uncertainty_or_reason()
    if isinstance(uncertainty, Uncertainty) and isinstance(
        uncertainty.covariance, SummedCovariance
    ):
        uncertainty.covariance.take_sums()
    with suppress(UnavailableError):
        need(parts.residuals).normality_tests()
    with suppress(UnavailableError, TooLarge):
        need(parts.covariance_tests).box_m_nonsingular()
