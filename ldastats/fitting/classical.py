"""The capabilities that describe and test a Gaussian model: SAS's and SPSS's tables."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from ldastats._core.linear import LinearFit, Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, map_rows, rowdot
from ldastats._core.whiten import Whitener
from ldastats._data.sample import Sample
from ldastats._messages import warn_of
from ldastats.exceptions import InferenceWarning, Note, UnavailableError
from ldastats.fitting.training import FOURTH_POWERS_TOTAL, LOG_DETERMINANTS_TOTAL, Totals, Training
from ldastats.inference import assumptions
from ldastats.inference.canonical import Canonical


@dataclass(frozen=True, kw_only=True)
class TestsOfRows:
    """Tests that assume independent rows. `dependent_rows` says that these are not, if so."""

    dependent_rows: Note | None = None

    def warning_of_groups(self) -> Self:
        """The same tests, after a warning if their p-values are missing because of groups."""
        if self.dependent_rows is not None:
            warn_of(InferenceWarning, self.dependent_rows)
        return self

    def _if_independent(self, tests: pd.DataFrame) -> pd.DataFrame:
        return tests if self.dependent_rows is None else tests.assign(p=np.nan)


@dataclass(frozen=True)
class CanonicalAnalysis(TestsOfRows):
    """The canonical tables, which are made when first needed.

    `no_tests` says why the joint tests do not hold, if they do not, and `no_univariate_tests`
    says the same of the tests of one predictor at a time.
    """

    make_tables: Callable[[], Canonical]
    no_tests: Note | None = None
    no_univariate_tests: Note | None = None
    is_as_sas: bool = True  # whether the discriminant axes are the canonical ones

    @cached_property
    def tables(self) -> Canonical:
        """The tables, with NaN for each test that does not hold."""
        return replace(
            self.make_tables(),
            has_independent_rows=self.dependent_rows is None,
            has_joint_tests=self.no_tests is None,
            has_univariate_tests=self.no_univariate_tests is None,
        )

    @property
    def coefficients(self) -> Array:
        """Predictors x canonical axes."""
        return self.tables.raw().to_numpy()[1:]

    def scores(self, dimen: int | None = None) -> tuple[Scorer, pd.Index]:
        """What takes rows to their places on the first axes, and the names of those."""
        moments = self.tables.moments
        coefficients = self.coefficients[:, :dimen]
        origin = moments.origin
        centre = moments.counts @ moments.centred / moments.n
        names = self.tables.centroids().columns[:dimen]
        # Centring first keeps the digits that adding the constant would lose, far from zero.
        return lambda block: ((block - origin) - centre) @ coefficients, names

    def for_tests(self, *, univariate: bool = False) -> Canonical:
        """The tables, with a warning if their tests do not hold."""
        caveat = self.no_univariate_tests if univariate else self.no_tests
        if caveat is not None:
            warn_of(InferenceWarning, caveat)
        return self.warning_of_groups().tables


@dataclass(frozen=True)
class CovarianceTests(TestsOfRows):
    """Whether the classes share a covariance.

    `pooled` gives the whitener of the pooled covariance. `by_class` is the statistics with a
    spread for each class, if the fit has them. Otherwise they take a pass over the rows.
    """

    training: Training
    totals: Totals
    pooled: Callable[[], Whitener]
    by_class: Moments | None = None
    describes_the_rule: bool = True  # it does not after shrinkage or pooling

    @cached_property
    def _whitener(self) -> Whitener:
        return self.pooled()

    def _excess(self) -> Array:
        """Each class's log determinant less the pooled one, or NaN if the class is singular."""
        basis = self._whitener.matrix
        if self.by_class is not None:
            return assumptions.logdets_of(self.by_class, basis)
        training = self.training
        compute = partial(assumptions.class_logdets, training.source, training.counts, basis)
        return self.totals.get(LOG_DETERMINANTS_TOTAL, compute)

    @property
    def singular_classes(self) -> Array:
        """Marks the classes whose covariances are singular."""
        return np.isnan(self._excess())

    def log_determinants(self) -> pd.DataFrame:
        """Of each class's covariance and of the pooled one, with divisors n_k - 1 and n - K."""
        counts = self.training.counts
        columns = {
            "count": np.append(counts, counts.sum()),
            "log det": np.append(self._excess(), 0) + self._whitener.logdet,
        }
        index = pd.Index([*self.training.schema.classes, "(pooled)"], dtype=object)
        return pd.DataFrame(columns, index)

    def box_m(self) -> pd.DataFrame:
        """Box's test of all the classes."""
        schema = self.training.schema
        tests = assumptions.box_m(
            self._excess(), schema.counts, self._whitener.rank, schema.classes
        )
        return self._if_independent(tests)

    def box_m_nonsingular(self) -> pd.DataFrame:
        """Box's test among the classes whose covariances are not singular."""
        among = ~self.singular_classes
        if among.all():
            return self.box_m()
        if among.sum() < 2:
            raise UnavailableError("Box's M needs two classes whose covariances are not singular.")
        training = self.training

        def pooled_among() -> float:
            moments = self.by_class or training.source.moments(by_class=True)
            return assumptions.pooled_logdet(moments, self._whitener.matrix, among)

        excess = self._excess()[among] - self.totals.get("nonsingular logdet", pooled_among)
        classes = list(training.classes[among])
        tests = assumptions.box_m(excess, training.counts[among], self._whitener.rank, classes)
        return self._if_independent(tests)


@dataclass(frozen=True)
class ResidualChecks(TestsOfRows):
    """Whether the rows scatter normally about their class means. `ordinary` gives that fit."""

    training: Training
    totals: Totals
    ordinary: Callable[[], LinearFit]

    @property
    def rank(self) -> int:
        """The rank of the pooled covariance."""
        return self.ordinary().whitener.rank

    @property
    def df(self) -> float:
        """n - K."""
        return self.training.counts.sum() - len(self.training.counts)

    def _fourth_powers(self) -> float:
        if self.df <= self.rank + 1:
            raise UnavailableError(
                "Normality cannot be tested: the rows are too few for the predictors."
            )
        compute = partial(assumptions.fourth_powers, self.ordinary())
        total = partial(self.training.source.total, "The test of normality", compute)
        return float(self.totals.get(FOURTH_POWERS_TOTAL, total))

    def kurtosis(self) -> tuple[float, float]:
        """Mardia's z for kurtosis, and its p-value."""
        _, z, _, p = assumptions.kurtosis_test(
            self._fourth_powers(), self.training.counts, self.rank
        )
        return z, p if self.dependent_rows is None else np.nan

    def normality_tests(self) -> pd.DataFrame:
        """Mardia's skewness and kurtosis."""
        training = self.training
        fourth = self._fourth_powers()
        nobs = training.schema.nobs
        compute = partial(assumptions.third_moments, training.source, self.ordinary(), nobs)
        third = float(self.totals.get("third", compute))
        return self._if_independent(assumptions.mardia(third, fourth, training.counts, self.rank))

    def distances(self) -> tuple[Sample, Array]:
        """The training rows, and the squared distance of each from its class mean."""
        fit = self.ordinary()
        sample = self.training.source.sample("A distance for each row")

        def squared(rows: slice) -> Array:
            residuals = assumptions.whitened_residuals(fit, sample, rows)
            return rowdot(residuals, residuals)[:, None]

        return sample, map_rows(squared, len(sample.codes), 1, sample.x.shape[1])[:, 0]
