"""How well the model classifies: validated, beside the training rows, and against chance."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from ldastats._core.rows import Array
from ldastats._render import apa
from ldastats._render.rich import phrase
from ldastats.inference.confusion import Confusion
from ldastats.writeup import measures
from ldastats.writeup.assessment import Assessment
from ldastats.writeup.draft import Draft
from ldastats.writeup.study import Study

MOST_CLASS_COLUMNS = 5
_MOST_PAIRS_NAMED = 3


def add(study: Study, draft: Draft) -> list[str]:
    """Add the tables, and give the sentences that report them."""
    lead = study.lead
    if lead is None:
        return _without_validation(study, draft)
    of_counts = _validated_table(study, lead, draft)
    of_measures = measures.add_table(study, lead, draft)
    return [
        _accuracy(study, lead, of_counts),
        _under_priors(study, lead),
        _chance(study, lead, of_measures),
        *of_accuracy(study),
        _by_class(study, lead),
        *measures.sentences(study, lead),
        _cost(study, lead),
        _beside_the_held_out(study),
        _training_accuracy(study),
    ]


def _without_validation(study: Study, draft: Draft) -> list[str]:
    """The training counts, with no interval or chance level that would pass for a validation."""
    training = study.training_confusion
    if training is None:
        return []
    label = _counts_table(
        study,
        draft,
        title="Classification of the Training Data (Not Validated)",
        predictions={"Training": training},
        note="These are the data that the model was fitted to, so the counts tend to flatter it.",
    )
    return [_training_accuracy(study), f"{label} gives those counts, which are not validated."]


def permutation_sentences(study: Study) -> list[str]:
    """What any permutation test found. Its validation need not be that of the tables."""
    pvalues = study.permutation_pvalues
    test = study.permutation
    numbers = study.numbers
    sentences: list[str] = []
    if test is not None and "accuracy" in pvalues:
        sentences.append(
            phrase(
                "In the permutation test{rule}, the {scheme} accuracy of {observed}% was {verdict} "
                "higher than with permuted labels (mean {null}%) at the .05 level, {p}.",
                rule=", which assigns the most probable class and not by the rule in use"
                * bool(study.rule),
                scheme=str(test.design.facts["Validation"]).lower(),
                observed=numbers.percent(test.observed["accuracy"]),
                verdict="significantly" if pvalues["accuracy"] < apa.LEVEL else "not significantly",
                null=numbers.percent(test.null["accuracy"].mean()),
                p=numbers.p(pvalues["accuracy"]),
            )
        )
    if test is not None and "wilks" in pvalues:
        has_components = study.is_on_components
        sentences.append(
            phrase(
                "By the same test, the classes {verdict}{where}, {wilks}, {p}.",
                verdict=_differed(pvalues["wilks"]),
                where=" on the principal components" * has_components
                + " within strata" * (test.design.strata is not None),
                wilks=numbers.stated("Wilks' Λ", test.observed["wilks"]),
                p=numbers.p(pvalues["wilks"]),
            )
        )
    return sentences


def _accuracy(study: Study, validation: Assessment, label: str) -> str:
    numbers = study.numbers
    confusion = validation.confusion
    accuracy = measures.with_interval(validation.measures["accuracy"], numbers.percentage)
    correct = np.trace(confusion.table)
    return (
        f"In {validation.name}, {apa.count(correct)} of {apa.count(confusion.nobs)} observations "
        f"{'was' if correct == 1 else 'were'} classified correctly ({accuracy}; {label})."
    )


def _under_priors(study: Study, validation: Assessment) -> str:
    accuracy = validation.measures.get("accuracy under priors")
    if accuracy is None or np.isnan(accuracy.estimate):
        return ""
    return (
        "Where the classes are as common as the priors say, and not as in this sample, the "
        f"accuracy would be {measures.with_interval(accuracy, study.numbers.percentage)}, against "
        f"{study.numbers.percentage(study.record.prior.max())} for always choosing the likeliest "
        "class."
    )


def _training_accuracy(study: Study) -> str:
    training = study.training_confusion
    if training is None:
        return ""
    return (
        "On the data that the model was fitted to, which tend to flatter it, the accuracy was "
        f"{study.numbers.percent(training.accuracy)}%."
    )


def _differed(p: float) -> str:
    return "differed significantly" if p < apa.LEVEL else "did not differ significantly"


def _chance(study: Study, lead: Assessment, label: str) -> str:
    """What a rule that ignored the predictors would reach, by the measure that suits this one."""
    numbers, confusion = study.numbers, lead.confusion
    balanced = lead.measures["balanced accuracy"]
    if lead.is_by_class and not np.isnan(balanced.estimate):
        return (
            "The balanced accuracy, which counts the classes equally, was "
            f"{measures.with_interval(balanced, numbers.percentage)}, against "
            f"{numbers.percentage(lead.balanced_chance)} by chance ({label})."
        )
    if confusion.chance["maximum"] == 1:  # one class has every row
        return f"{label} has the measures."
    proportional, maximum = (
        numbers.percentage(confusion.chance[kind]) for kind in ("proportional", "maximum")
    )
    if proportional == maximum:
        return f"Guessing would be correct for {maximum} ({label})."
    return (
        f"Guessing in proportion to the class sizes would be correct for {proportional}, and "
        f"always choosing the largest class for {maximum} ({label})."
    )


def _cost(study: Study, lead: Assessment) -> str:
    costs = study.rule.checked.costs
    if costs is None:
        return ""
    counts = lead.confusion.table.to_numpy()
    of_one_class = counts.sum(axis=1) @ costs / counts.sum()
    best = int(of_one_class.argmin())
    return (
        f"The mean cost was {study.numbers.measured((counts * costs).sum() / counts.sum())} for an "
        f"observation, against {study.numbers.measured(of_one_class[best])} for assigning all to "
        f"{study.named_class(best)}."
    )


def _beside_the_held_out(study: Study) -> str:
    validation = study.validation
    if study.held_out is None or not isinstance(validation, Assessment):
        return ""
    accuracy = measures.with_interval(validation.measures["accuracy"], study.numbers.percentage)
    return f"In {validation.name} of the training sample, the accuracy was {accuracy}."


def _by_class(study: Study, lead: Assessment) -> str:
    """The classes that were classified worst and best."""
    rates = lead.confusion.rates["sensitivity"].to_numpy()
    worst, best = np.nanmin(rates), np.nanmax(rates)
    if len(rates) == 2 and study.event is None and not np.isnan(rates).any():
        each = [
            f"{measures.with_interval(rate, study.numbers.percentage)}, for "
            f"{study.named_class(position)}"
            for position, rate in enumerate(measures.of_two_classes(lead))
        ]
        return f"By class, the {lead.adjective} accuracy was {each[0]}, and {each[1]}."
    if len(rates) == 2 or worst == best:
        return ""
    ends = []
    for rate in (worst, best):
        first, *tied = np.flatnonzero(rates == rate)
        which = apa.counted(1 + len(tied), "class") if tied else study.named_class(int(first))
        ends.append(f"{study.numbers.percentage(rate)} ({which})")
    return f"By class, the {lead.adjective} accuracy ranged from {ends[0]} to {ends[1]}."


def _correct_cells(study: Study, confusion: Confusion) -> list[str]:
    """n (%) correct in each class, and then in all."""
    counts = confusion.table.to_numpy()
    correct = np.append(np.diag(counts), np.trace(counts))
    sizes = np.append(counts.sum(axis=1), counts.sum())
    return list(map(study.numbers.count_and_percent, correct, sizes))


def _usual_mistakes(study: Study, counts: Array) -> list[str]:
    """For each class, the class that it is most often taken for."""
    mistakes = counts - np.diag(np.diag(counts))
    cells = []
    for row in mistakes:
        first, *tied = np.flatnonzero(row == row.max())
        cell = f"{study.classes[first]}: {apa.count(row.max())}{' (tied)' if tied else ''}"
        cells.append(cell if row.any() else apa.UNDEFINED)
    return cells


def _validated_table(study: Study, validation: Assessment, draft: Draft) -> str:
    predictions = {validation.adjective.capitalize(): validation.confusion}
    note = f"Predictions are from {validation.name}."
    if study.training_confusion is not None and not validation.is_held_out:
        predictions["Training"] = study.training_confusion
        note += " Training counts are of the data that the model was fitted to."
    return _counts_table(study, draft, "Classification Results", predictions, note)


def _counts_table(
    study: Study, draft: Draft, title: str, predictions: Mapping[str, Confusion], note: str
) -> str:
    """The first of the `predictions` in full, and then how many each got right."""
    kind, confusion = next(iter(predictions.items()))
    counts = confusion.table.to_numpy()
    sizes = counts.sum(axis=1)
    headings = ["Actual class", phrase("*n*")]
    spanners = ["", ""]
    columns = [[*study.classes, "Total"], [*map(apa.count, sizes), apa.count(sizes.sum())]]
    if len(study.classes) <= MOST_CLASS_COLUMNS:
        for label, predicted in zip(study.classes, counts.T, strict=True):
            headings.append(label)
            spanners.append(f"Predicted class, {kind.lower()}")
            columns.append([*map(study.numbers.count_and_percent, predicted, sizes), ""])
    else:
        headings.append("Most often taken for")
        spanners.append("")
        columns.append([*_usual_mistakes(study, counts), ""])
    for heading, counted in predictions.items():
        headings.append(heading)
        spanners.append("Correct")
        columns.append(_correct_cells(study, counted))
    notes = [phrase("Values are *n* (%), as a percentage of the actual class."), note]
    rows = list(zip(*columns, strict=True))
    return draft.add_table(title, headings, rows, notes, spanners)


def of_means(study: Study) -> list[str]:
    """What Welch and James's test found, if a conclusion can rest on it."""
    test = study.test_of_means
    if test is None:
        return []
    numbers = study.numbers
    sentence = phrase(
        "The class means {verdict} at the .05 level by the Welch-James test, which allows unequal "
        "covariances, *F*({df1}, {df2}) = {statistic}, {p}.",
        verdict=_differed(test["p"]),
        df1=apa.count(test["df1"]),
        df2=f"{test['df2']:,.1f}",
        statistic=numbers.plain(test["F"]),
        p=numbers.p(test["p"]),
    )
    return [sentence]


def of_accuracy(study: Study) -> list[str]:
    """Whether the accuracy beats chance, where no test says if the classes differ."""
    lead = study.lead
    if lead is None or study.test_of_means is not None or study.permutation_pvalues:
        return []
    balanced = lead.measures["balanced accuracy"]
    if np.isnan(balanced.lower):
        return []
    chance = lead.balanced_chance
    verdict = "distinguished" if balanced.lower > chance else "was not shown to distinguish"
    if lead.is_by_class:  # its figures have been given
        return [f"By that interval, the model {verdict} the classes better than chance."]
    written = study.numbers.percentage
    return [
        f"By its {lead.adjective} balanced accuracy, the model {verdict} the classes better than "
        f"chance: {measures.with_interval(balanced, written)}, against {written(chance)}."
    ]


def of_pairs(study: Study, draft: Draft) -> list[str]:
    """Which pairs of classes differ, by the classical tests, once the means are known to."""
    canonical, test = study.canonical, study.test_of_means
    if canonical is None or canonical.no_tests is not None or len(study.classes) == 2:
        return []
    if test is None or test["p"] >= apa.LEVEL:
        return []
    numbers = study.numbers
    pairs = canonical.tables.pairwise_tests()
    names = [f"{one} and {other}" for one, other in pairs.index]
    alike = list(compress(names, ~(pairs["p_holm"] < apa.LEVEL)))
    where = ""
    if len(study.classes) <= MOST_CLASS_COLUMNS:
        symbol = apa.f_symbol(pairs["df1"].max(), pairs["df2"].max())
        cells = zip(names, pairs["D2"], pairs["F"], pairs["p_holm"], strict=True)
        rows = [
            [name, numbers.plain(gap), numbers.plain(ratio), numbers.small(p)]
            for name, gap, ratio, p in cells
        ]
        note = phrase(
            "*D*² is the squared Mahalanobis distance. The tests assume equal covariances, and "
            "each *p* has Holm's adjustment."
        )
        headings = ["Classes", phrase("*D*²"), symbol, phrase("*p*")]
        where = f" ({draft.add_table('Pairs of Classes', headings, rows, [note])})"
    finding = "every pair of classes differed"
    if alike:
        finding = f"{len(names) - len(alike)} of the {len(names)} pairs of classes differed"
    sentence = f"By the classical tests with Holm's adjustment, {finding}{where}."
    if 0 < len(alike) <= _MOST_PAIRS_NAMED:
        sentence += f" No difference was shown between {', or between '.join(alike)}."
    return [sentence]
