"""The tables that SAS and SPSS print, and the advice that their tests lead to."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldastats._core.limits import TooLarge
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats._messages import LOGIT_MODEL, QDA_MODEL, listing
from ldastats._render.table import Table
from ldastats.exceptions import Note, Option, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.capabilities import need
from ldastats.fitting.classical import CanonicalAnalysis, CovarianceTests, ResidualChecks
from ldastats.fitting.grouped import DEPENDENT_ROWS
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import assumptions
from ldastats.inference.assumptions import DOUBTFUL
from ldastats.inference.canonical import OF_INDEPENDENT_ROWS
from ldastats.summaries import strength

TEST_FORMATS = {
    **dict.fromkeys(("df", "df1", "df2"), "count"),
    **dict.fromkeys(("p", "p_holm", "chi2 p"), "p"),
    **dict.fromkeys(("F", "chi2", "statistic"), ".2f"),
    "Wilks": "#.4g",
}
_OUTLIER_LEVEL = 0.05
_CASES_SHOWN = 15
_ROWS_OF_A_SHORT_SUMMARY = 10
_CAPTIONS = {
    "Multivariate tests": "Roy's F is an upper bound.",
    "Tests of dimension": "Each row tests that its axis and all later ones are null.",
    "Standardised canonical coefficients": (
        "For weighing what each predictor adds to the others, per within-class sd."
    ),
    "Structure matrix": "For naming the axes: their within-class correlations with the predictors.",
    "Raw canonical coefficients": "For computing a row's canonical scores from its own values.",
}
_NOT_TELLING = (
    "Within-class correlations with the axes. In this fit they do not show what the rule uses: "
    "the standardised coefficients do."
)
_TWO_SETS_OF_AXES = Note(
    "The canonical axes (Can) weight classes by size and divide by n - K, as SAS does. The "
    "discriminant axes (LD) follow MASS, with this fit's priors and divisor."
)


def _leaks(record: FitRecord) -> list[Note]:
    """A note on any column that alone separates the classes, which some models let through."""
    strengths = strength.of_means(record)
    if strengths is None:
        return []
    columns = record.training.names[np.isinf(strengths)]
    if not len(columns):
        return []
    problem = f"Column {listing(columns)} is constant within each class and differs between them."
    return [Note(problem, "Check that it does not encode the class.", column=columns[0])]


def doubts(record: FitRecord) -> list[Note]:
    """Advice, where the rows do not look like normal classes with one covariance."""
    parts = record.capabilities
    if not isinstance(parts.residuals, ResidualChecks):
        return _leaks(record)
    notes = []
    with suppress(UnavailableError, TooLarge):  # the full summary says why a test is undefined
        if need(parts.covariance_tests).box_m()["p"].min() < DOUBTFUL:
            problem = "The classes' covariances differ (Box's M, p < 0.001)."
            notes.append(Note(problem, ("Consider ", QDA_MODEL, ".")))
    with suppress(UnavailableError):
        z, p_value = parts.residuals.kurtosis()
        if p_value < DOUBTFUL:
            tails = "heavier" if z > 0 else "lighter"
            robust = (Option("method", "t"), " or ") if z > 0 else ()
            problem = (
                f"The residuals' tails are {tails} than normal (Mardia's kurtosis, p < 0.001)."
            )
            notes.append(Note(problem, ("Consider ", *robust, LOGIT_MODEL, ".")))
    return notes


def wide_tables(record: FitRecord, notes: list[Note]) -> list[Table]:
    """The tables that describe a wide, shrunk or reduced fit, whose coefficients have no tests."""
    analysis = record.capabilities.canonical
    if not isinstance(analysis, CanonicalAnalysis):
        return []
    if analysis.tables.has_joint_distribution and len(record.training.names) <= record.schema.nobs:
        return []
    if not analysis.is_as_sas:
        notes.append(_TWO_SETS_OF_AXES)
    rows = strength.rows_shown(len(record.training.names), _ROWS_OF_A_SHORT_SUMMARY)
    tables = []
    for table in (*_tables_of_axes(record, analysis), _univariate_table(record, analysis)):
        tables.append(table if table.rank is None else replace(table, most_rows=rows))
    return _allowing_for_groups(record, tables)


class FullTables(NamedTuple):
    """What the full summary adds for a Gaussian model, by the question that each table answers."""

    whether_classes_differ: list[Table]
    what_separates_them: list[Table]
    each_predictor_and_pair: list[Table]
    scoring_by_hand: list[Table]
    assumptions: list[Table]


def full_tables(record: FitRecord, notes: list[Note]) -> FullTables:
    """The tables of SAS and SPSS. It adds to `notes` why the model lacks any."""
    parts = record.capabilities
    for part in (parts.canonical, parts.covariance_tests, parts.residuals):
        if isinstance(part, Note):
            notes.append(part)
    tables = FullTables([], [], [], [], [])
    no_tests = None
    if isinstance(parts.canonical, CanonicalAnalysis):
        no_tests = parts.canonical.no_tests
        tables = _canonical_tables(record, parts.canonical, notes)
    if callable(parts.classification_functions):
        functions = parts.classification_functions()
        rank = strength.after_constant(strength.of_slopes(record, functions.to_numpy()[1:]))
        caption = "For classifying by hand: a row goes to the class whose function is highest."
        table = Table("Classification functions", functions, caption=caption, rank=rank)
        tables.scoring_by_hand.insert(0, table)
    checks = []
    if isinstance(parts.covariance_tests, CovarianceTests):
        checks += _covariance_tables(parts.covariance_tests, notes)
    if isinstance(parts.residuals, ResidualChecks):
        checks += _normality_tables(parts.residuals, notes)
        checks += _casewise_tables(record, notes)
    tables.assumptions.extend(_without_p_values(table, no_tests) for table in checks)
    with_content = ([table for table in section if table.frame.size] for section in tables)
    return FullTables(*(_allowing_for_groups(record, section) for section in with_content))


def _allowing_for_groups(record: FitRecord, tables: list[Table]) -> list[Table]:
    """The tables without the columns that assume independent rows, if the rows come in groups."""
    if record.schema.grouping is None:
        return tables
    void = (*OF_INDEPENDENT_ROWS, "outlier")
    return [_without_p_values(table, DEPENDENT_ROWS, void) for table in tables]


def _without_p_values(
    table: Table, reason: Note | None, columns: tuple[str, ...] = ("p", "chi2 p")
) -> Table:
    """The table without its p-values, if there is a reason that they do not hold."""
    frame = table.frame.drop(columns=list(columns), errors="ignore")
    if reason is None or frame.shape == table.frame.shape:
        return table
    return replace(table, frame=frame, notes=(*table.notes, reason))


def _table(title: str, frame: pd.DataFrame, rank: Array | None = None) -> Table:
    return Table(title, frame, TEST_FORMATS, _CAPTIONS.get(title, ""), rank=rank)


def _tables_of_axes(record: FitRecord, analysis: CanonicalAnalysis) -> list[Table]:
    """The tables that interpret the axes, and need nothing else."""
    canonical = analysis.tables
    structure = canonical.structure("within")
    centroids = canonical.centroids()
    weights = strength.of_axes(record)
    loadings = replace(_table("Structure matrix", structure, weights), caption=_NOT_TELLING)
    if strength.has_telling_loadings(record):
        between_squares = record.training.counts @ centroids.to_numpy() ** 2
        sizes = np.nan_to_num(np.abs(structure.to_numpy())) @ between_squares
        loadings = _table("Structure matrix", structure, sizes)
    standardised = canonical.standardized("within")
    tables = [
        _table("Standardised canonical coefficients", standardised, weights),
        replace(loadings, beside=True),
        _table("Class centroids", centroids),
    ]
    return [table for table in tables if table.frame.size]


def _univariate_table(record: FitRecord, analysis: CanonicalAnalysis) -> Table:
    canonical = analysis.tables
    tests = canonical.univariate_tests().drop(columns=["between sd", "R2/(1-R2)"])
    if analysis.no_univariate_tests is not None:
        tests = tests.drop(columns=["F", "df1", "df2"])
    table = _table("Univariate tests", tests, strength.of_means(record))
    # Beside "there are no p-values" these would mislead, but in wide data they are the screen.
    is_wide = 2 * len(tests) >= record.schema.nobs
    no_tests = analysis.no_univariate_tests or (None if is_wide else analysis.no_tests)
    has_p_values = no_tests is None and canonical.has_independent_rows
    if has_p_values and not canonical.has_joint_distribution:
        caption = f"The p-values do not allow for there being {len(tests):,} tests."
        table = replace(table, caption=caption)
    return _without_p_values(table, no_tests)


def _joint_tables(
    makers: Mapping[str, Callable[[], pd.DataFrame]], analysis: CanonicalAnalysis, notes: list[Note]
) -> list[Table]:
    """The tables that rest on all the predictors together, as far as this fit has them."""
    canonical = analysis.tables
    is_wide = not canonical.has_joint_distribution and canonical.no_predictor_model is None
    tables = []
    for title, make in makers.items():
        try:
            table = _without_p_values(_table(title, make()), analysis.no_tests)
        except UnavailableError as error:
            notes.append(error.note)
            continue
        if analysis.no_tests is not None and not is_wide:
            statistics = table.frame.dropna(axis="columns", how="all")
            table = replace(table, frame=statistics, caption="")  # the captions speak of tests
        tables.append(table)
    return tables


def _canonical_tables(
    record: FitRecord, analysis: CanonicalAnalysis, notes: list[Note]
) -> FullTables:
    canonical = analysis.tables
    of_axes = {
        "Multivariate tests": canonical.multivariate_tests,
        "Canonical correlations": canonical.correlations,
        "Tests of dimension": canonical.dimension_tests,
    }
    overall = _joint_tables(of_axes, analysis, notes)
    details = [_univariate_table(record, analysis)]
    removal = {"F-to-remove and tolerance": canonical.removal_tests}
    for table in _joint_tables(removal, analysis, notes):
        details.append(replace(table, rank=table.frame["partial R2"].fillna(0).to_numpy()))
    distances = {"Distances between classes": canonical.pairwise_tests}
    details += _joint_tables(distances, analysis, notes)
    raw_rank = strength.after_constant(strength.of_axes(record))
    raw = _table("Raw canonical coefficients", canonical.raw(), raw_rank)
    if not analysis.is_as_sas:
        notes.append(_TWO_SETS_OF_AXES)
    return FullTables(overall, _tables_of_axes(record, analysis), details, [raw], [])


def _covariance_tables(tests: CovarianceTests, notes: list[Note]) -> list[Table]:
    if not tests.describes_the_rule:
        return []
    tables = []
    try:
        tables.append(Table("Log determinants", tests.log_determinants(), {"count": "count"}))
        tables.append(Table("Box's M test of equal covariances", tests.box_m(), TEST_FORMATS))
    except (UnavailableError, TooLarge) as error:
        notes.append(error.note)
        with suppress(UnavailableError, TooLarge):  # the note above says why
            tables.append(_nonsingular_box_table(tests))
    return tables


def _nonsingular_box_table(tests: CovarianceTests) -> Table:
    classes = tests.training.classes
    is_singular = tests.singular_classes
    caption = (
        f"This tests classes {listing(classes[~is_singular])} only, against their own pooled "
        f"covariance. Class {listing(classes[is_singular])} is left out."
    )
    title = "Box's M test of the non-singular classes"
    return Table(title, tests.box_m_nonsingular(), TEST_FORMATS, caption)


def _normality_tables(residuals: ResidualChecks, notes: list[Note]) -> list[Table]:
    try:
        tests = residuals.normality_tests()
    except UnavailableError as error:
        notes.append(error.note)
        return []
    if np.isnan(tests.loc["skewness", "value"]):
        notes.append(
            Note("Mardia's skewness is left out: it takes too long on so many predictors.")
        )
    elif tests.loc["skewness", "p"] < DOUBTFUL:
        problem = "The residuals are skewed (Mardia's skewness, p < 0.001)."
        notes.append(Note(problem, ("Consider transforming predictors, or ", LOGIT_MODEL, ".")))
    return [Table("Mardia's tests of normal residuals", tests, TEST_FORMATS)]


def casewise(record: FitRecord) -> pd.DataFrame:
    """Each training row: its classes, its distance from its own class, and its posteriors."""
    residuals = need(record.capabilities.residuals, "casewise table")
    sample, squared = residuals.distances()
    sizes = record.training.counts[sample.codes]
    p_values = assumptions.outlier_pvalues(squared, sizes, residuals.df, residuals.rank)
    actual = record.training.classes.take(sample.codes)
    predicted = prediction.predict(record, None, "class").array
    columns = {
        "actual": actual,
        "predicted": predicted,
        "misclassified": np.asarray(actual != predicted),
        "D2": squared,
        "p": p_values,
        "outlier": p_values < _OUTLIER_LEVEL / record.schema.nobs,
    }
    if residuals.dependent_rows is not None:
        columns["p"] = np.full(len(squared), np.nan)
        columns["outlier"] = pd.array(columns["p"], dtype="boolean")
    for label, posterior in prediction.predict(record, None, "posterior").items():
        columns[f"P({label})"] = posterior.to_numpy()
    return pd.DataFrame(columns, sample.index)


def _casewise_tables(record: FitRecord, notes: list[Note]) -> list[Table]:
    source = record.training.source
    if not isinstance(source, Sample):
        if source.has_rows:
            notes.append(Note("There are no casewise results, since the rows are read in parts."))
        return []
    cases = casewise(record)
    is_wrong = cases.pop("misclassified")
    is_far = cases["outlier"].fillna(False).astype(bool)
    caption = (
        f"{is_far.sum():,} outlying (p < 0.05/n) and {is_wrong.sum():,} misclassified rows. "
        "Outliers lead, then the misclassified, then the most distant."
    )
    if record.schema.grouping is not None:
        caption = f"{is_wrong.sum():,} misclassified rows. They lead, and then the most distant."
    if source.weights is not None:
        caption += " Weights are not counted here."
    priority = 4 * is_far + 2 * is_wrong + cases["D2"].rank(pct=True)
    formats = {"p": "p"} | dict.fromkeys(cases.columns[5:], ".4f")
    return [
        Table("Casewise results", cases, formats, caption, most_rows=_CASES_SHOWN, rank=priority)
    ]
