"""The tables that SAS and SPSS print for a linear discriminant analysis."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ldastats._checks import check_choice
from ldastats._core import linear
from ldastats._core.linear import LinearFit
from ldastats._core.rows import Array, map_rows, rowdot
from ldastats._core.whiten import Whitener, exhausts
from ldastats._data.sample import Sample
from ldastats._messages import warn_of
from ldastats._render.table import Table
from ldastats.exceptions import InferenceWarning, Note, Option, UnavailableError
from ldastats.inference import assumptions
from ldastats.inference.canonical import Canonical
from ldastats.models.gaussian import ORDINARY, TEST_FORMATS, GaussianResults
from ldastats.models.selection import SELECTED

_DOUBTFUL = 0.001  # the usual level for Box's M, which rejects very readily
_CASES_SHOWN = 15


class LDATables(GaussianResults):
    """Each table is computed when asked for, from the ordinary statistics with divisor n - K."""

    @property
    def _classical(self) -> bool:
        return self.method in ORDINARY and not self._regularised

    @property
    def _wide(self) -> bool:
        return exhausts(self._estimate.fit.whitener, self.nobs - len(self.classes))

    @property
    def _void(self) -> Note | None:
        """Why the tests of an ordinary fit do not hold, if they do not."""
        if self._wide:
            return Note(
                "There are no standard errors or p-values: the rows are too few for the predictors."
            )
        return SELECTED if self.model._selected else None

    @cached_property
    def _ordinary(self) -> LinearFit:
        """The fit as `method="moment"` makes it."""
        if not self._classical:
            raise UnavailableError(
                "Canonical tables and tests describe the ordinary fit.",
                (
                    "Refit with ",
                    Option("method", "moment"),
                    " and without ",
                    Option("shrinkage"),
                    ".",
                ),
            )
        found = self._estimate
        if self.method == "moment":
            return found.fit  # type: ignore[no-any-return]
        df = self.nobs - len(self.classes)
        return linear.solve(found.moments, df, 1, self._prior, self._options["tol"], 0)

    @property
    def _whitener(self) -> Whitener:
        whitener = self._ordinary.whitener
        assert isinstance(whitener, Whitener)
        return whitener

    @cached_property
    def _canonical(self) -> Canonical:
        return Canonical(self._estimate.moments, self._whitener, self.classes, self._names)

    @property
    def _tests(self) -> Canonical:
        if self._void:
            warn_of(InferenceWarning, self._void)
        return self._canonical

    @property
    def canonical_correlations(self) -> pd.DataFrame:
        """For each axis: the eigenvalue of W⁻¹B, its share, and the canonical correlation."""
        return self._canonical.correlations()

    @property
    def dimension_tests(self) -> pd.DataFrame:
        """Wilks' test that an axis and all later ones are null: Rao's F, Bartlett's chi2."""
        return self._tests.dimension_tests()

    @property
    def multivariate_tests(self) -> pd.DataFrame:
        """Wilks, Pillai, Hotelling-Lawley and Roy, whose F is an upper bound."""
        return self._tests.multivariate_tests()

    @property
    def canonical_coefficients(self) -> pd.DataFrame:
        """Raw coefficients, and the constant that centres each axis on the grand mean."""
        return self._canonical.raw()

    def standardized_coefficients(self, basis: str = "within") -> pd.DataFrame:
        """Coefficients for predictors scaled by their "within"-class or "total" sd."""
        check_choice("basis", basis, ("within", "total"))
        return self._canonical.standardized(basis)

    def structure(self, basis: str = "within") -> pd.DataFrame:
        """Correlations of predictors with axes: "within" classes, "between" them, or "total"."""
        check_choice("basis", basis, ("within", "between", "total"))
        return self._canonical.structure(basis)

    @property
    def centroids(self) -> pd.DataFrame:
        """The class means on the canonical axes."""
        return self._canonical.centroids()

    @property
    def univariate_tests(self) -> pd.DataFrame:
        """Each predictor's standard deviations and one-way analysis of variance."""
        # A test of one predictor holds however many others there are, unless they were selected.
        if self.model._selected:
            warn_of(InferenceWarning, SELECTED)
        return self._canonical.univariate_tests()

    @property
    def removal_tests(self) -> pd.DataFrame:
        """The exact F-to-remove of each predictor, and 1 - R² on the others (within, and total)."""
        return self._tests.removal_tests()

    @property
    def pairwise_tests(self) -> pd.DataFrame:
        """The squared Mahalanobis distance between each pair of classes, and its F test."""
        return self._tests.pairwise_tests()

    def _logdets(self) -> tuple[Array, float, int]:
        whitener = self._whitener
        compute = partial(
            assumptions.class_logdets, self._source, self._schema.counts, whitener.matrix
        )
        return self._keep("logdets", compute), whitener.logdet, whitener.rank

    def _pooled_logdet(self, among: Array) -> float:
        def compute() -> float:
            moments = self._source.moments(by_class=True)
            return assumptions.pooled_logdet(moments, self._whitener.matrix, among)

        return float(self._keep("nonsingular logdet", compute))

    def _fourth_powers(self) -> float:
        compute = partial(assumptions.fourth_powers, self._ordinary)
        if self.nobs - len(self.classes) <= self._whitener.rank + 1:
            raise UnavailableError(
                "Normality cannot be tested: the rows are too few for the predictors."
            )
        return float(
            self._keep("fourth", lambda: self._source.total("The test of normality", compute))
        )

    @property
    def normality_tests(self) -> pd.DataFrame:
        """Mardia's skewness (chi-square) and kurtosis (z) of the within-class residuals."""
        fourth = self._fourth_powers()
        third = self._keep(
            "third", partial(assumptions.third_moments, self._source, self._ordinary, self.nobs)
        )
        return assumptions.mardia(third, fourth, self._schema.counts, self._whitener.rank)

    def _distances(self) -> tuple[Sample, Array]:
        """The training rows, and the squared distance of each from its class mean."""
        fit, rows = self._ordinary, self._source.sample("A distance for each row")

        def distance(at: slice) -> Array:
            z = assumptions.whitened_residuals(fit, rows, at)
            return rowdot(z, z)[:, None]

        return rows, map_rows(distance, len(rows.codes), 1, rows.x.shape[1])[:, 0]

    @property
    def casewise(self) -> pd.DataFrame:
        """Each training row: its classes, distance `D2` from its own class, and posteriors.

        `p` is the exact chance of so large a D2; `outlier` marks a `p` below 0.05 / n.
        """
        rows, squared = self._distances()
        sizes, df = self._schema.counts[rows.codes], self.nobs - len(self.classes)
        p = assumptions.outlier_pvalues(squared, sizes, df, self._whitener.rank)
        actual, predicted = self.classes.take(rows.codes), self.predict(which="class").array
        columns = {
            "actual": actual,
            "predicted": predicted,
            "misclassified": np.asarray(actual != predicted),
            "D2": squared,
            "p": p,
            "outlier": p < 0.05 / self.nobs,
        }
        posterior = self.predict().to_numpy()
        columns |= {f"P({label})": posterior[:, at] for at, label in enumerate(self.classes)}
        return pd.DataFrame(columns, rows.index)

    def _keep_totals(self) -> None:
        super()._keep_totals()
        with suppress(UnavailableError):
            self.normality_tests  # noqa: B018

    def _doubts(self) -> list[str]:
        """Advice, where the Gaussian model looks doubtful."""
        doubts: list[str] = []
        errors: tuple[str | Option, ...] = ()
        if self._options["cov_type"] != "jackknife":
            errors = (", and ", Option("cov_type", "jackknife"), " for standard errors")
        with suppress(ValueError):  # summary(full=True) says why a test is undefined
            if self.box_m["p"].min() < _DOUBTFUL:
                problem = "The classes' covariances differ (Box's M, p < 0.001)."
                doubts.append(Note(problem, ("Consider QDA", *errors, ".")))
        with suppress(UnavailableError):
            _, z, _, p = assumptions.kurtosis_test(
                self._fourth_powers(), self._schema.counts, self._whitener.rank
            )
            if p < _DOUBTFUL:
                tails = "heavier" if z > 0 else "lighter"
                rival = (Option("method", "t"), " or ") if z > 0 else ()
                problem = f"The residuals' tails are {tails} than normal"
                remedy = ("Consider ", *rival, "MultinomialLogit", *errors, ".")
                doubts.append(Note(f"{problem} (Mardia's kurtosis, p < 0.001).", remedy))
        return doubts

    def _write_up(self, notes: list[str]) -> list[Table]:
        try:
            found = self._canonical
        except UnavailableError as error:
            notes.append(error.note)
            return []
        frames = {
            "Multivariate tests": found.multivariate_tests(),
            "Canonical correlations": found.correlations(),
            "Tests of dimension": found.dimension_tests(),
            "Raw canonical coefficients": found.raw(),
            "Standardised canonical coefficients": found.standardized("within"),
            "Structure matrix": found.structure("within"),
            "Class centroids": found.centroids(),
            "Univariate tests": found.univariate_tests().drop(columns=["between sd", "R2/(1-R2)"]),
            "F-to-remove and tolerance": found.removal_tests(),
            "Distances between classes": found.pairwise_tests(),
        }
        captions = {
            "Multivariate tests": "Roy's F is an upper bound.",
            "Tests of dimension": "Each row tests that its axis and all later ones are null.",
            "Standardised canonical coefficients": (
                "For predictors scaled by their within-class sd."
            ),
            "Structure matrix": "Pooled within-class correlations of the predictors with the axes.",
        }
        tables = [
            Table(title, frame, TEST_FORMATS, captions.get(title, ""))
            for title, frame in frames.items()
            if frame.size
        ]
        if self.method == "mle" or not np.allclose(self._prior, self._schema.counts / self.nobs):
            notes.append(
                Note(
                    "The canonical axes (Can) weight classes by size and divide by n - K, as SAS "
                    "does. The discriminant axes (LD) follow MASS, with this fit's priors and "
                    "divisor."
                )
            )
        tables += [*self._covariance_tables(notes), *self._residual_tables(notes)]
        if self._void:
            tables = [
                replace(t, frame=t.frame.drop(columns=["p", "chi2 p"], errors="ignore"))
                for t in tables
            ]
        return tables

    def _residual_tables(self, notes: list[str]) -> list[Table]:
        tables = []
        try:
            tests = self.normality_tests
            tables.append(Table("Mardia's tests of normal residuals", tests, TEST_FORMATS))
            if np.isnan(tests.loc["skewness", "value"]):
                notes.append(
                    Note(
                        "Mardia's skewness is left out: it takes too long with so many predictors."
                    )
                )
            elif tests.loc["skewness", "p"] < _DOUBTFUL:
                notes.append(
                    Note(
                        "The residuals are skewed (Mardia's skewness, p < 0.001).",
                        "Consider transforming predictors, or MultinomialLogit.",
                    )
                )
        except UnavailableError as error:
            notes.append(error.note)
        if isinstance(self._source, Sample):
            cases = self.casewise
            wrong, far = cases["misclassified"], cases["outlier"]
            caption = (
                f"{far.sum():,} outlying (p < 0.05/n) and {wrong.sum():,} misclassified rows; "
                "outliers lead, then the misclassified, then the most distant."
            ) + " Weights are not counted here." * (self._source.weights is not None)
            rank = 4 * far + 2 * wrong + cases["D2"].rank(pct=True)
            formats = {"p": "p"} | dict.fromkeys(cases.columns[6:], ".4f")
            frame = cases.drop(columns="misclassified")
            tables.append(
                Table(
                    "Casewise results", frame, formats, caption, most_rows=_CASES_SHOWN, rank=rank
                )
            )
        return tables
