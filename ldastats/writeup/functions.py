"""The discriminant functions: their tests, what they are made of, and the centroids."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._render import apa
from ldastats._render.rich import joined, phrase
from ldastats.fitting.capabilities import need
from ldastats.fitting.equation import equation
from ldastats.summaries import strength
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import Study

_MOST_TESTED = 10
_MOST_INTERPRETED = 3
_MOST_DESCRIBED = 2
_MOST_NAMED = 3
_NOTABLE_LOADING = 0.3
_PLACES_ABOVE_NOISE = 13


@dataclass(frozen=True)
class Functions:
    """A model's axes: the canonical ones if it has them, and otherwise MASS's.

    `statistics` has the eigenvalues and tests, as far as the fit has any. Predictors are ranked by
    their loadings if it `has_telling_loadings`, and otherwise by their coefficients.
    """

    shares: Array
    coefficients: Array
    is_standardised: bool
    centroids: Array
    loadings: Array | None = None
    statistics: pd.DataFrame | None = None
    has_tests: bool = False
    has_telling_loadings: bool = True

    @property
    def count(self) -> int:
        """How many there are."""
        return len(self.shares)

    @property
    def interpreted(self) -> range:
        """The positions of those that the tables of coefficients and centroids have room for."""
        return range(min(self.count, _MOST_INTERPRETED))

    def loading_format(self, numbers: apa.Numbers, position: int) -> Callable[[float], str]:
        """How one function's loadings are written."""
        assert self.loadings is not None
        return numbers.for_sizes_up_to(np.nanmax(np.abs(self.loadings[:, position]))).bounded


def functions_of(study: Study) -> Functions | None:
    """The model's functions, or None if it has none."""
    record = study.record
    parts = record.capabilities
    if parts.axes is None or not parts.axes.count:
        return None
    if study.canonical is None:
        deviations = None if parts.class_means is None else parts.class_means.deviations
        scaling = parts.axes.fit.scaling
        return Functions(
            shares=parts.axes.proportion_of_trace.to_numpy(),
            coefficients=scaling if deviations is None else deviations[:, None] * scaling,
            is_standardised=deviations is not None,
            centroids=parts.axes.centroids(record.prior),
        )
    tables = study.canonical.tables
    centroids = tables.centroids().to_numpy()
    if not centroids.size:
        return None
    between_squares = record.training.counts @ centroids**2
    statistics = None
    if tables.no_eigenvalues is None:
        statistics = tables.correlations().join(tables.dimension_tests())
    has_tests = study.has_classical_tests and study.canonical.no_tests is None
    return Functions(
        shares=between_squares / between_squares.sum(),
        coefficients=tables.standardized("within").to_numpy(),
        is_standardised=True,
        centroids=centroids,
        loadings=tables.structure("within").to_numpy(),
        statistics=statistics,
        has_telling_loadings=strength.has_telling_loadings(record),
        has_tests=has_tests and statistics is not None and statistics["chi2 p"].notna().all(),
    )


def add(study: Study, functions: Functions, draft: Draft) -> list[str]:
    """Add the tables, and give the sentences that report them."""
    sentences = [_shares(study, functions, _functions_table(study, functions, draft))]
    sentences += _tests(study, functions)
    cited = []
    if not study.is_wide:  # the markers' table has them
        cited.append(f"{_coefficients_table(study, functions, draft)} gives the coefficients")
    if functions.count > 1 or len(study.classes) > 2:  # otherwise a sentence has both centroids
        label = _centroids_table(study, functions, draft)
        cited.append(f"{label} the centroids" if cited else f"{label} gives the centroids")
    sentences.append(f"{', and '.join(cited)}." if cited else "")
    for position in range(min(functions.count, _MOST_DESCRIBED)):
        sentences.append(_meaning(study, functions, position))
    return sentences


def _shares(study: Study, functions: Functions, label: str) -> str:
    numbers = study.numbers
    described = min(functions.count, _MOST_INTERPRETED)
    correlations: str = ""
    if functions.statistics is not None:
        values = [numbers.bounded(r) for r in functions.statistics["r"].iloc[:described]]
        correlations = phrase("canonical *r* = {values}", values=apa.series(values))
        if functions.count == 1:
            eigenvalue = numbers.plain(functions.statistics["eigenvalue"].iloc[0])
            correlations = joined([f"eigenvalue = {eigenvalue}", correlations], "; ")
    details = joined([correlations, label], "; ")
    details = phrase(" ({details})", details=details) if details else details
    if functions.count == 1:
        return phrase("There was one discriminant function{details}.", details=details)
    return phrase(
        "There were {functions}, {which} accounted for {shares} of the "
        "between-class variance{details}.",
        functions=apa.counted(functions.count, "discriminant function"),
        which="which" if described == functions.count else "of which the first three",
        shares=apa.series([numbers.percentage(share) for share in functions.shares[:described]]),
        details=details,
    )


def _wilks_test(study: Study, row: pd.Series) -> str:
    numbers = study.numbers
    test = numbers.chi_square(row["chi2"], row["df"], study.record.schema.nobs, row["chi2 p"])
    return joined([numbers.stated("Wilks' Λ", row["Wilks"]), test], ", ")


def _tests(study: Study, functions: Functions) -> list[str]:
    """The classical test, and then the sequence of tests as far as the first that fails."""
    statistics = functions.statistics
    if statistics is None or not functions.has_tests:
        return []
    significant = int(np.cumprod(statistics["chi2 p"].to_numpy() < apa.LEVEL).sum())
    overall = phrase(
        "The classical test, which assumes equal covariances, gave {test}.",
        test=_wilks_test(study, statistics.iloc[0]),
    )
    test_of_means = study.test_of_means
    means_differ = test_of_means is not None and test_of_means["p"] < apa.LEVEL
    if not significant or not means_differ or functions.count == 1:
        return [overall]
    tested = min(significant, functions.count - 1)
    removed = (
        "the first function" if tested == 1 else f"the first {apa.counted(tested, 'function')}"
    )
    remainder = phrase(
        "With {removed} removed, the remaining differences were {verdict} significant by that "
        "test, {test}.",
        removed=removed,
        verdict="still" if significant == functions.count else "not",
        test=_wilks_test(study, statistics.iloc[tested]),
    )
    if tested == 1:
        return [overall, remainder]
    tally = f"Testing them in sequence, the first {apa.counted(significant, 'function')} were"
    if significant == functions.count:
        tally = "Testing them in sequence, all the functions were"
    return [overall, f"{tally} significant.", remainder]


def _meaning(study: Study, functions: Functions, position: int) -> str:
    """The classes at the two ends of a function, and the predictors that go with it."""
    numbers = study.numbers
    centroids = functions.centroids[:, position]
    lowest, highest = (
        f"{study.named_class(int(end))} ({numbers.plain(centroids[end])})"
        for end in (centroids.argmin(), centroids.argmax())
    )
    name = "that function" if functions.count == 1 else f"Function {position + 1}"
    sentence = f"On {name}, the centroids ran from {lowest} to {highest}"
    if functions.loadings is None or study.is_wide:
        return f"{sentence}."
    if not functions.has_telling_loadings:
        return f"{sentence}, and {_largest_coefficients(study, functions, position)}."
    loadings = functions.loadings[:, position]
    strongest = study.leading(np.abs(loadings), _MOST_NAMED)
    notable = np.abs(loadings[strongest]) >= _NOTABLE_LOADING
    strongest = strongest[: max(int(notable.sum()), 1)]
    written = functions.loading_format(numbers, position)
    named = [
        f"{predictor} ({written(loading)})"
        for predictor, loading in zip(study.names(strongest), loadings[strongest], strict=True)
    ]
    largest = "loading was that" if len(named) == 1 else "loadings were those"
    return f"{sentence}, and the largest {largest} of {apa.series(named)}."


def _largest_coefficients(study: Study, functions: Functions, position: int) -> str:
    """The predictors that a function weighs most, among those in the table of coefficients."""
    shown, _ = _sorted_predictors(study, functions)
    weights = functions.coefficients[:, position]
    strongest = shown[study.leading(np.abs(weights[shown]), _MOST_NAMED)]
    scale = np.abs(weights[strongest]).max()
    named = [
        f"{predictor} ({study.numbers.measured(weight, scale)})"
        for predictor, weight in zip(study.names(strongest), weights[strongest], strict=True)
    ]
    largest = "coefficient was that" if len(named) == 1 else "coefficients were those"
    return f"the largest standardised {largest} of {apa.series(named)}"


def _functions_table(study: Study, functions: Functions, draft: Draft) -> str:
    numbers = study.numbers
    statistics = functions.statistics
    if functions.count == 1:
        return ""
    columns: dict[str, list[str]] = {"Function": [str(n + 1) for n in range(functions.count)]}
    if statistics is not None:
        columns["Eigenvalue"] = [numbers.plain(value) for value in statistics["eigenvalue"]]
    columns["% of variance"] = [numbers.percent(share) for share in functions.shares]
    columns["Cumulative %"] = list(map(numbers.running_percent, functions.shares.cumsum()))
    notes: list[str] = ["Percentages are of the between-class variance."]
    axes = study.record.capabilities.axes
    of_first = numbers.percent(need(axes).proportion_of_trace.iloc[0])
    if of_first != numbers.percent(functions.shares[0]):
        notes.append(
            "They weight the classes by size, as SPSS and SAS do. Weighted by the priors, as in "
            f"R's MASS, the first function has {of_first}%."
        )
    if statistics is not None:
        columns[phrase("Canonical *r*")] = [numbers.bounded(r) for r in statistics["r"]]
        columns["Wilks' Λ"] = [numbers.small(value) for value in statistics["Wilks"]]
        notes.append("Each Λ is that of its function and all later ones together.")
    if statistics is not None and functions.has_tests:
        columns["χ²"] = [numbers.plain(value) for value in statistics["chi2"]]
        columns[phrase("*df*")] = [apa.count(value) for value in statistics["df"]]
        columns[phrase("*p*")] = [numbers.small(value) for value in statistics["chi2 p"]]
        notes.append("χ² is Bartlett's approximation.")
    else:
        notes.append("The usual tests do not hold for this fit; see the caveats.")
    if functions.count > _MOST_TESTED:
        notes.append(f"Only the first {_MOST_TESTED} of {functions.count} functions are shown.")
    rows = list(zip(*columns.values(), strict=True))[:_MOST_TESTED]
    title = "Discriminant Functions" + (" and Their Tests" if functions.has_tests else "")
    return draft.add_table(title, list(columns), rows, notes)


def _function_headings(functions: Functions) -> list[str]:
    return [f"Function {position + 1}" for position in functions.interpreted]


def _functions_left_out(functions: Functions) -> str:
    if functions.count <= _MOST_INTERPRETED:
        return ""
    return f"Only the first {_MOST_INTERPRETED} of {functions.count} functions are shown."


def _sorted_predictors(study: Study, functions: Functions) -> tuple[Array, str]:
    """The predictors to show, each under the function on which it loads most, as SPSS sorts."""
    assert functions.loadings is not None
    measure, values = "loading", functions.loadings
    if not functions.has_telling_loadings:
        measure, values = "standardised coefficient", functions.coefficients
    sizes = np.nan_to_num(np.abs(values[:, functions.interpreted]))
    predictors = len(sizes)
    positions = study.leading(sizes @ functions.shares[functions.interpreted])
    if len(positions) < predictors:
        weighting = ", weighted by the functions' shares," if functions.count > 1 else ""
        return positions, (
            f"Only the {len(positions)} of {predictors:,} predictors with the largest {measure}s"
            f"{weighting} are shown, the strongest first."
        )
    if functions.count == 1:
        return positions, f"Predictors are sorted by the size of their {measure}."
    order = np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))
    where = "on which they load" if functions.has_telling_loadings else "that weighs them"
    return order, f"Predictors are sorted by the function {where} most, and then by size."


def _coefficients_table(study: Study, functions: Functions, draft: Draft) -> str:
    numbers = study.numbers
    kind = "Standardised" if functions.is_standardised else "Raw"
    shown = functions.interpreted
    headings = ["Predictor", *_function_headings(functions)]
    notes = []
    if functions.is_standardised:
        notes.append(
            "A standardised coefficient is a predictor's weight, given the others, per pooled "
            "within-class standard deviation."
        )
    if functions.loadings is None:
        positions, order = study.listed()
    else:
        positions, order = _sorted_predictors(study, functions)
    # With many predictors each weight is small, and two places would show nothing but zeros.
    scale = np.abs(functions.coefficients[positions][:, shown]).max()
    rows = []
    for name, position in zip(study.names(positions), positions, strict=True):
        weights = functions.coefficients[position, shown]
        row_scale = scale if functions.is_standardised else np.abs(weights).max()
        rows.append([name, *(numbers.measured(weight, row_scale) for weight in weights)])
    if functions.loadings is None:
        title = f"{kind} Discriminant Function Coefficients"
        notes += [order, _functions_left_out(functions)]
        return draft.add_table(title, headings, rows, notes)
    for function in shown:
        written = functions.loading_format(numbers, function)
        for row, loading in zip(rows, functions.loadings[positions, function], strict=True):
            row.append(written(loading))
    notes.append("A loading is its pooled within-class correlation with the function.")
    notes += [order, _functions_left_out(functions)]
    title = "Standardised Coefficients and Structure Loadings"
    kinds = ["Standardised coefficient", "Structure loading"]
    if functions.count == 1:
        headings = ["Predictor", *kinds]
        notes += _add_equation(study, positions, headings, rows)
        return draft.add_table(title, headings, rows, notes)
    spanners = ["", *(heading for heading in kinds for _ in shown)]
    return draft.add_table(title, headings + headings[1:], rows, notes, spanners)


def _add_equation(
    study: Study, positions: Array, headings: list[str], rows: list[list[str]]
) -> list[str]:
    """Add the raw coefficients if they make a whole two-class rule, and give their note."""
    record = study.record
    if (
        len(study.classes) > 2
        or not study.is_every(positions)
        or not record.prior.all()
        or study.rule
    ):
        return []
    rule = equation(record)
    written = partial(apa.significant, digits=rule.digits)
    headings.append("Raw coefficient")
    for row, coefficient in zip(rows, rule.coefficients.iloc[positions], strict=True):
        row.append(written(coefficient))
    rows.append(["Constant", "", "", written(rule.constant)])
    point = written(round(rule.sectioning_point, _PLACES_ABOVE_NOISE))
    note = (
        "The score is the constant plus each predictor times its raw coefficient. An observation "
        f"is assigned to {rule.above} if its score is above the sectioning point, "
        f"{point}, and otherwise to {rule.below}."
    )
    return [note, *(doubt.problem for doubt in rule.notes if doubt.category is None)]


def _centroids_table(study: Study, functions: Functions, draft: Draft) -> str:
    rows = [
        [label, *map(study.numbers.plain, centroid[functions.interpreted])]
        for label, centroid in zip(study.classes, functions.centroids, strict=True)
    ]
    notes = ["A centroid is a class's mean score on a function.", _functions_left_out(functions)]
    headings = ["Class", *_function_headings(functions)]
    return draft.add_table("Class Centroids", headings, rows, notes)
