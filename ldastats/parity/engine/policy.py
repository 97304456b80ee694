"""The production rule that turns posteriors into decisions, applied alike on both sides."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.inference.decisions import Rule
from ldastats.parity.engine.answers import Answers, coded_decisions
from ldastats.parity.engine.tolerances import TIE


@dataclass(frozen=True)
class Policy:
    """A decision `rule` for `classes` in this order. The default takes the most probable class."""

    classes: tuple[str, ...] = ()
    rule: Rule = field(default_factory=Rule)

    @property
    def is_plain(self) -> bool:
        """Whether it has no threshold, costs or abstaining."""
        return not self.rule.description

    def _scores(self, posterior: pd.DataFrame) -> tuple[Array, tuple[str, ...]]:
        applies = not self.is_plain and set(self.classes) == set(posterior.columns)
        classes = self.classes if applies else tuple(posterior.columns)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(np.maximum(posterior[list(classes)].to_numpy(float), 0)), classes

    def _decide(self, scores: Array, classes: tuple[str, ...]) -> pd.DataFrame:
        rule = self.rule if classes == self.classes else Rule()
        with np.errstate(invalid="ignore"):
            return coded_decisions(rule.decide(scores), classes)

    def decide(self, posterior: pd.DataFrame) -> pd.DataFrame:
        """The decision for each row of posteriors."""
        return self._decide(*self._scores(posterior))

    def could_decide(
        self, posterior: pd.DataFrame, decisions: Array, margin: Array | float
    ) -> Array:
        """Marks the rows that get these decisions if one posterior moves by a relative `margin`."""
        scores, classes = self._scores(posterior)
        is_possible = np.zeros(len(scores), bool)
        for column in range(len(classes)):
            for direction in (-1, 1):
                nudged = scores.copy()
                nudged[:, column] += direction * margin
                is_possible |= self._decide(nudged, classes).to_numpy()[:, 0] == decisions
        return is_possible

    def applied(self, answers: Answers) -> Answers:
        """The answers with this rule's decisions, if they have posteriors to decide by."""
        if "posterior" not in answers or (self.is_plain and "class" in answers):
            return answers
        return answers | {"class": self.decide(answers["posterior"])}


def has_own_rule(answers: Answers) -> bool:
    """Whether a side decides otherwise than by its largest posterior, in any of these rows."""
    if "posterior" not in answers or "class" not in answers:
        return "class" in answers
    decisions = answers["class"].to_numpy()[:, 0]
    posterior = answers["posterior"]
    plain = Policy().decide(posterior).to_numpy()[:, 0]
    other = np.flatnonzero(decisions != plain)
    return not Policy().could_decide(posterior.iloc[other], decisions[other], TIE).all()
