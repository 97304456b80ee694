"""The tables that SAS and SPSS print, and the advice that their tests lead to."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._core.limits import TooLarge
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats._render.table import Table
from ldastats.exceptions import Note, Option, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.capabilities import need
from ldastats.fitting.checks import CanonicalAnalysis, CovarianceTests, ResidualChecks
from ldastats.fitting.grouped import DEPENDENT_ROWS
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import assumptions
from ldastats.inference.canonical import OF_INDEPENDENT_ROWS

TEST_FORMATS = {
    **dict.fromkeys(("df", "df1", "df2"), "count"),
    **dict.fromkeys(("p", "chi2 p"), "p"),
    **dict.fromkeys(("F", "chi2", "statistic"), ".2f"),
    "Wilks": "#.4g",
}
_DOUBTFUL = 0.001  # the usual level for Box's M, which rejects very readily
_OUTLIER_LEVEL = 0.05
_CASES_SHOWN = 15
_CAPTIONS = {
    "Multivariate tests": "Roy's F is an upper bound.",
    "Tests of dimension": "Each row tests that its axis and all later ones are null.",
    "Standardised canonical coefficients": "For predictors scaled by their within-class sd.",
    "Structure matrix": "Pooled within-class correlations of the predictors with the axes.",
}
_TWO_SETS_OF_AXES = Note(
    "The canonical axes (Can) weight classes by size and divide by n - K, as SAS does. The "
    "discriminant axes (LD) follow MASS, with this fit's priors and divisor."
)


def doubts(record: FitRecord) -> list[Note]:
    """Advice, where the rows do not look like normal classes with one covariance."""
    parts = record.capabilities
    if not isinstance(parts.residuals, ResidualChecks):
        return []
    safer_errors: tuple[str | Option, ...] = ()
    if record.estimator.options().get("cov_type") == "nonrobust":
        safer_errors = (", and ", Option("cov_type", "jackknife"), " for standard errors")
    notes = []
    with suppress(UnavailableError, TooLarge):  # the full summary says why a test is undefined
        if need(parts.covariance_tests).box_m()["p"].min() < _DOUBTFUL:
            problem = "The classes' covariances differ (Box's M, p < 0.001)."
            notes.append(Note(problem, ("Consider QDA", *safer_errors, ".")))
    with suppress(UnavailableError):
        z, p_value = parts.residuals.kurtosis()
        if p_value < _DOUBTFUL:
            tails = "heavier" if z > 0 else "lighter"
            robust = (Option("method", "t"), " or ") if z > 0 else ()
            problem = (
                f"The residuals' tails are {tails} than normal (Mardia's kurtosis, p < 0.001)."
            )
            notes.append(
                Note(problem, ("Consider ", *robust, "MultinomialLogit", *safer_errors, "."))
            )
    return notes


def full_tables(record: FitRecord, notes: list[Note]) -> list[Table]:
    """What the full summary adds for a Gaussian model. It adds to `notes` why it lacks any."""
    parts = record.capabilities
    tables = []
    if callable(parts.classification_functions):
        tables.append(Table("Classification functions", parts.classification_functions()))
    for part in (parts.canonical, parts.covariance_tests, parts.residuals):
        if isinstance(part, Note):
            notes.append(part)
    tests = []
    if isinstance(parts.canonical, CanonicalAnalysis):
        tests += _canonical_tables(parts.canonical, notes)
    if isinstance(parts.covariance_tests, CovarianceTests):
        tests += _covariance_tables(parts.covariance_tests, notes)
    if isinstance(parts.residuals, ResidualChecks):
        tests += _normality_tables(parts.residuals, notes)
        tests += _casewise_tables(record)
    if record.schema.grouping is not None:
        void = (*OF_INDEPENDENT_ROWS, "outlier")
        tests = [_without_p_values(table, DEPENDENT_ROWS, void) for table in tests]
    if isinstance(parts.canonical, CanonicalAnalysis) and parts.canonical.no_tests is not None:
        tests = [_without_p_values(table, parts.canonical.no_tests) for table in tests]
    return tables + tests


def _without_p_values(
    table: Table, reason: Note, columns: tuple[str, ...] = ("p", "chi2 p")
) -> Table:
    frame = table.frame.drop(columns=list(columns), errors="ignore")
    if frame.shape == table.frame.shape:
        return table
    return replace(table, frame=frame, notes=(*table.notes, reason))


def _canonical_tables(analysis: CanonicalAnalysis, notes: list[Note]) -> list[Table]:
    canonical = analysis.tables
    makers = {
        "Multivariate tests": canonical.multivariate_tests,
        "Canonical correlations": canonical.correlations,
        "Tests of dimension": canonical.dimension_tests,
        "Raw canonical coefficients": canonical.raw,
        "Standardised canonical coefficients": lambda: canonical.standardized("within"),
        "Structure matrix": lambda: canonical.structure("within"),
        "Class centroids": canonical.centroids,
        "Univariate tests": lambda: canonical.univariate_tests().drop(
            columns=["between sd", "R2/(1-R2)"]
        ),
        "F-to-remove and tolerance": canonical.removal_tests,
        "Distances between classes": canonical.pairwise_tests,
    }
    frames = {}
    for title, make in makers.items():
        try:
            frames[title] = make()
        except UnavailableError as error:
            notes.append(error.note)
    if not analysis.is_as_sas:
        notes.append(_TWO_SETS_OF_AXES)
    return [
        Table(title, frame, TEST_FORMATS, _CAPTIONS.get(title, ""))
        for title, frame in frames.items()
        if frame.size
    ]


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
    elif tests.loc["skewness", "p"] < _DOUBTFUL:
        problem = "The residuals are skewed (Mardia's skewness, p < 0.001)."
        notes.append(Note(problem, "Consider transforming predictors, or MultinomialLogit."))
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


def _casewise_tables(record: FitRecord) -> list[Table]:
    source = record.training.source
    if not isinstance(source, Sample):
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
