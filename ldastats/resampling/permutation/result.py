"""The result of a permutation test, and its summary."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd

from ldastats._data.levels import Factor
from ldastats._messages import announce, plural
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting.prediction import training_confusion
from ldastats.fitting.procedure import FitRecord
from ldastats.resampling.permutation.accuracy import Scheme
from ldastats.resampling.permutation.pairs import PairTable, PairTests
from ldastats.resampling.permutation.separation import Apartness
from ldastats.resampling.permutation.shuffles import MARGIN, Shuffler, p_value
from ldastats.resampling.repeated_folds import title_of


def _subject(record: FitRecord) -> str:
    """Enough to tell one fit from another, and all of it kept by a saved model."""
    estimator = record.estimator
    features = [
        estimator.title,
        *estimator.facts(record.estimate, record.training).values(),
        record.schema.response.name,
        record.schema.grouping,
        record.training.selected,
        record.trial is None,
        *record.training.names,
        *record.prior,
        *training_confusion(record).counts.ravel(),
    ]
    class_means = record.capabilities.class_means
    if class_means is not None:  # rounded, since fitting again may change the last digits
        features += [f"{mean:.6g}" for mean in class_means.means.ravel()]
    return sha256(repr([str(feature) for feature in features]).encode()).hexdigest()


@dataclass(frozen=True)
class Design:
    """How a test was run, in words: the header, and the captions of its two tables."""

    facts: dict[str, object]
    of_tests: str
    of_pairs: str
    # A pickle may lack these. `strata` has their name and number, and no p-value is much below
    # `least_p`, however many permutations are drawn.
    subject: str = ""
    strata: tuple[str, int] | None = None
    least_p: float = 0.0

    @classmethod
    def of(
        cls,
        record: FitRecord,
        shuffler: Shuffler,
        validation: Scheme,
        seed: int,
        apart: Apartness | None,
        strata: Factor | None,
    ) -> "Design":
        """Describe a test of this model."""
        schema = record.schema
        validations = {
            "row": "Leave-one-out",
            "group": "Leave-one-group-out",
            "fold": title_of(record, validation.count),
        }
        facts: dict[str, object] = {
            "Dep. Variable": schema.response.name,
            "No. Observations": schema.nobs,
            "Validation": validations[validation.unit],
            "Permuted": shuffler.kind,
            "Seed": seed,
        }
        if schema.grouping is not None:
            facts["Groups"] = schema.grouping.name
            facts["No. Groups"] = schema.grouping.count

        of_tests = [
            "The null hypothesis is that the classes are unrelated to the predictors. High "
            "accuracy and low Wilks' lambda count against it."
        ]
        named = None
        if strata is not None:
            named = (strata.levels.name, len(np.unique(strata.codes)))
            facts |= {"Within": named[0], "No. Strata": named[1]}
            of_tests.append("That is tested within each stratum, and the strata may differ.")
        if validation.unit == "fold":
            of_tests.append("The folds are stratified, and dealt again for each permutation.")
        if record.procedure.has_steps:
            of_tests.append("Any selection and tuning are redone for each permutation and fold.")
        follows_shares = record.estimator.uses_prior and not record.training.prior_given
        if shuffler.reflects:
            of_tests.append("In about half the groups, the classes' differences are also reversed.")
        if shuffler.kind != "rows" and follows_shares:
            of_tests.append("The priors are each permutation's own class shares.")
        covariance = "pooled covariance"
        if apart is not None and apart.shrinkage:
            covariance = f"shrunk {covariance}"
        if apart is not None and apart.components is not None:
            of_tests.append("Wilks' lambda is that of the principal components.")
            covariance = f"{covariance} of the principal components"
        of_pairs = (
            f"Squared Mahalanobis distances under the {covariance}. Each p-value comes from "
            "permuting those two classes alone, so it holds whether or not the others differ. "
            "Holm's adjustment allows for the number of pairs."
        )
        return cls(
            facts,
            " ".join(of_tests),
            of_pairs,
            _subject(record),
            named,
            shuffler.renamings / shuffler.arrangements,
        )

    def is_of(self, record: FitRecord) -> bool:
        """Whether it is this fit that was tested."""
        return self.subject == _subject(record)


class PermutationTest:
    """What `permutation_test` returns: the statistics, their permuted values, and the p-values.

    Attributes
    ----------
    observed : Series
        The validated ``"accuracy"``, and ``"wilks"`` where Wilks' lambda is defined.
    null : DataFrame
        The same statistics, with a row for each permutation. One that could not be fitted is NaN.
    notes : tuple of Note
        Whatever qualifies the test.

    Notes
    -----
    In R: the nearest are ``RVAideMemoire::MVA.test`` and ``Morpho::CVA(rounds = )``.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> test = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().permutation_test()
    >>> test.observed.round(4).to_dict(), test.null.shape
    ({'accuracy': 0.98, 'wilks': 0.0234}, (999, 2))
    """

    def __init__(
        self,
        observed: pd.Series,
        null: pd.DataFrame,
        pairs: PairTests | Note,
        design: Design,
        notes: tuple[Note, ...],
    ) -> None:
        self.observed = observed
        self.null = null
        self.notes = notes
        self._pairs: PairTests | PairTable | Note = pairs
        self._design = design

    @property
    def design(self) -> Design:
        """How the test was run. Its `facts` are the header of the summary."""
        return self._design

    @property
    def pvalues(self) -> pd.Series:
        """(1 + the permutations at least as extreme) / (1 + those drawn), for each statistic.

        Ties count as extreme, and so does a permutation that could not be fitted.
        """
        pvalues = {}
        for name, observed in self.observed.items():
            sign = -1 if name == "wilks" else 1
            shortfall = sign * (observed - self.null[name])
            less_extreme = int(np.count_nonzero(shortfall > MARGIN * observed))
            pvalues[name] = p_value(len(self.null) - less_extreme, len(self.null))
        return pd.Series(pvalues, name="p")

    @property
    def pairwise(self) -> pd.DataFrame:
        """Each pair's squared Mahalanobis ``distance``, its ``p``, and Holm's adjusted ``p_holm``.

        Only the rows of the two classes are permuted. It is computed when it is first read, and
        raises `UnavailableError` where the covariance is singular.
        """
        return self._pair_table().frame.copy()

    def _pair_table(self) -> PairTable:
        if isinstance(self._pairs, Note):
            raise UnavailableError(self._pairs)
        if isinstance(self._pairs, PairTests):
            self._pairs = self._pairs.run()
            announce(self._pairs.notes)
        return self._pairs

    def summary(self) -> Summary:
        """Gather the tests, and say how they were made.

        Returns
        -------
        Summary
            The tables "Permutation tests" and, where they are defined, "Pairs of classes".

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> test = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().permutation_test()
        >>> test.summary().frames["Permutation tests"]["p"].tolist()
        [0.001, 0.001]
        """
        columns = {
            "observed": self.observed,
            "null mean": self.null.mean(),
            "null 5%": self.null.quantile(0.05),
            "null 95%": self.null.quantile(0.95),
            "p": self.pvalues,
        }
        design = self._design
        tests = pd.DataFrame(columns)
        tables = [Table("Permutation tests", tests, {"p": "p"}, design.of_tests, notes=self.notes)]
        notes = []
        if isinstance(self._pairs, Note):
            notes.append(self._pairs)
        elif isinstance(self._pairs, PairTests) and (obstacle := self._pairs.obstacle):
            problem = f"The tests of pairs of classes are not shown, because {obstacle}."
            notes.append(Note(problem, "In Python, .pairwise computes them."))
        else:
            pairs = self._pair_table()
            table = Table(
                "Pairs of classes",
                pairs.frame,
                {"p": "p", "p_holm": "p"},
                design.of_pairs,
                rank=-pairs.frame["distance"],
                headings={"p_holm": "Holm's p"},
                notes=pairs.notes,
            )
            tables.append(table)
        facts = {**design.facts, "Permutations": len(self.null)}
        return Summary("Permutation Test", facts, tables, notes)

    def __getstate__(self) -> dict[str, object]:
        # Finished tests hold no rows, so the pickle is small and needs no model's code.
        if isinstance(self._pairs, PairTests) and self._pairs.needs_few_refits:
            self._pair_table()
        return vars(self)

    def __repr__(self) -> str:
        tests = ", ".join(
            f"{name} {self.observed[name]:.4g} (p = {p:.3g})" for name, p in self.pvalues.items()
        )
        return f"<PermutationTest of {plural(len(self.null), 'permutation')}: {tests}>"
