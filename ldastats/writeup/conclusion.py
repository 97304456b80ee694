"""The sentence on whether the classes differ, from a test that holds on ordinary data."""

import numpy as np

from ldastats._render.rich import phrase
from ldastats.writeup import apa, measures
from ldastats.writeup.study import Study, Validation


def of_means(study: Study) -> list[str]:
    """What Welch and James's test found, if a conclusion can rest on it."""
    test = study.test_of_means
    if test is None:
        return []
    numbers = study.numbers
    sentence = phrase(
        "The class means {verdict} at the .05 level by the Welch-James test, which allows unequal "
        "covariances, *F*({df1}, {df2}) = {statistic}, {p}.",
        verdict="differed significantly"
        if test["p"] < apa.LEVEL
        else "did not differ significantly",
        df1=apa.count(test["df1"]),
        df2=f"{test['df2']:,.1f}",
        statistic=numbers.plain(test["F"]),
        p=numbers.p(test["p"]),
    )
    return [sentence]


def of_accuracy(study: Study) -> list[str]:
    """Whether the validated accuracy beats chance, where no test says if the classes differ."""
    validation = study.validation
    if study.test_of_means is not None or study.permutation_pvalues:
        return []
    if not isinstance(validation, Validation):
        return []
    balanced = validation.measures["balanced accuracy"]
    if np.isnan(balanced.lower):
        return []
    chance = 1 / len(study.classes)
    verdict = "distinguished" if balanced.lower > chance else "was not shown to distinguish"
    written = study.numbers.percentage
    return [
        f"The model {verdict} the classes better than chance: its cross-validated balanced "
        f"accuracy was {measures.with_interval(balanced, written)}, against {written(chance)}."
    ]
