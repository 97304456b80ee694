"""What a reader should know before trusting the results, in plain words."""

from contextlib import suppress

import numpy as np

from ldastats._core.limits import TooLarge
from ldastats._data.leakage import LEAKED
from ldastats._data.schema import dropped_note
from ldastats._messages import plural
from ldastats._render import apa
from ldastats._render.rich import phrase
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.classical import ResidualChecks
from ldastats.fitting.selection import SELECTED
from ldastats.inference.confusion import WEIGHTS_ARE_NOT_COUNTS, Confusion
from ldastats.resampling.usual import NESTED
from ldastats.summaries import gaussian_tables
from ldastats.writeup.study import Study, Validation

_MOST_NAMED = 6
_FEW_OBSERVATIONS = 20
_DOUBTFUL = 0.001  # the usual level for Box's M, which rejects very readily


def caveats(study: Study) -> list[str]:
    """Every caveat, once. A note's remedy is left out, since it is for the author."""
    in_methods = (SELECTED, dropped_note(study.record.schema.dropped))
    every_caveat = [
        *(note for note in study.record.notes if note not in in_methods),
        *_of_small_classes(study),
        *_of_groups(study),
        *_of_missing_tests(study),
        *_of_the_means(study),
        *_of_assumptions(study),
        *_of_validation(study),
        *_of_permutations(study),
    ]
    if not study.is_in_memory:
        every_caveat.append(
            "The model does not hold its observations in memory, so the figures and measures that "
            "need each one are left out."
        )
    worded = (each.problem if isinstance(each, Note) else each for each in every_caveat)
    return list(dict.fromkeys(worded))


def box_test(study: Study) -> tuple[str, bool] | None:
    """Box's test as it is reported, and whether it rejects. None if it cannot be had."""
    record = study.record
    tests = record.capabilities.covariance_tests
    if record.schema.grouping is not None:
        return None
    try:
        tests = need(tests)
        row = tests.box_m_nonsingular().loc["chi2"]
    except (UnavailableError, TooLarge):
        return None
    if not tests.describes_the_rule or np.isnan(row["p"]):
        return None
    numbers = study.numbers
    nobs = record.training.counts[~tests.singular_classes].sum()
    test = numbers.chi_square(row["statistic"], row["df1"], nobs, row["p"])
    text = phrase("Box's *M* = {m}, {test}", m=numbers.plain(row["M"]), test=test)
    singular = [study.named_class(int(each)) for each in np.flatnonzero(tests.singular_classes)]
    if singular:
        names = apa.series(singular) if len(singular) <= _MOST_NAMED else f"{len(singular)} classes"
        text = phrase("{text}, leaving out {names} for a singular matrix", text=text, names=names)
    return text, bool(row["p"] < _DOUBTFUL)


def covariance_sentences(study: Study) -> list[str]:
    """Box's test, for the results."""
    result = box_test(study) if study.has_classical_tests else None
    if result is None:
        return []
    text, differ = result
    sentence = phrase(
        "The classes' covariance matrices {verdict} at the customary .001 level, {test}.",
        verdict="differed" if differ else "were not shown to differ",
        test=text,
    )
    return [sentence]


def _of_small_classes(study: Study) -> list[str]:
    counts = study.record.training.counts
    if counts.min() >= _FEW_OBSERVATIONS:
        return []
    return [
        f"The smallest class has only {plural(counts.min(), 'observation')}, so what is said of "
        "it is imprecise."
    ]


def _of_groups(study: Study) -> list[str]:
    record = study.record
    grouping = record.schema.grouping
    if grouping is None:
        return []
    sentences: list[str] = [
        phrase(
            "Observations in the same group are not independent, so the evidence rests on "
            "{count} groups. Tests that assume independent observations are not reported.",
            count=apa.count(grouping.count),
        )
    ]
    log_odds = record.capabilities.log_odds
    if log_odds is not None and record.capabilities.axes is None:
        reason = log_odds.no_inference
        sentences += log_odds.caveats if reason is None else [reason]
    return sentences


def _of_missing_tests(study: Study) -> list[str]:
    """Why a discriminant analysis lacks its usual tests, unless it is the groups."""
    record = study.record
    if record.training.selected:
        return [
            "Because the predictors were selected on these data, the usual tests are not reported, "
            "and the coefficients, the separation of the classes and the training accuracy are "
            "overstated."
        ]
    if record.no_tests is LEAKED:
        return []  # a leak is among the notes of the fit
    if record.description.no_tests:
        cause = record.description.no_tests
    elif study.canonical is None:
        return []
    elif record.trial is not None:
        cause = "the model was tuned on the same data"
    elif study.canonical.no_tests is not None:
        cause = "the observations are too few for the predictors"
    else:
        return []
    return [
        f"The usual tests of the discriminant functions are not reported, because {cause}. The "
        "functions describe these data, and may overstate how far apart the classes are."
    ]


def _of_the_means(study: Study) -> list[str]:
    """Why a plain fit's conclusion does not rest on the test of the means."""
    reason = study.no_test_of_means
    if reason is None or not study.has_classical_tests or not study.is_in_memory or study.is_wide:
        return []
    return [f"{reason.problem} So no conclusion is drawn from a test of the means."]


def _of_assumptions(study: Study) -> list[str]:
    record = study.record
    residuals = record.capabilities.residuals
    sentences: list[str] = []
    if record.description.assumes_one_covariance:
        box = box_test(study)
        if box is None:
            sentences.append(
                "The model assumes that the classes share one covariance matrix, which could not "
                "be tested for this fit."
            )
        elif box[1]:
            sentences.append(
                "The classes appear to have unequal covariances, whereas the model assumes that "
                "they share one matrix. Posterior probabilities and any classical tests are then "
                "approximate, and quadratic discriminant analysis may suit the data better."
            )
    if not isinstance(residuals, ResidualChecks):
        return [*sentences, *gaussian_tables.doubts(record)]
    with suppress(UnavailableError):
        z, p_value = residuals.kurtosis()
        if p_value < _DOUBTFUL:
            sentences.append(
                "The model assumes normal distributions within the classes, but by Mardia's "
                f"kurtosis their tails appear to be {'heavier' if z > 0 else 'lighter'} than that."
            )
    return sentences


def _of_validation(study: Study) -> list[str]:
    validation = study.validation
    if not isinstance(validation, Validation):
        return [
            "The accuracy could not be cross-validated, so how well the model classifies new "
            f"observations is not known. {validation.problem}"
        ]
    confusion = validation.confusion
    sentences: list[str] = [
        note for note in confusion.notes if note not in (NESTED, WEIGHTS_ARE_NOT_COUNTS)
    ]
    unclassified = confusion.unclassified.sum()
    if unclassified:
        sentences.append(
            f"The cross-validated rates leave out {apa.count(unclassified)} of the observations, "
            "without each of which no model could be fitted."
        )
    sentences += _of_weak_classification(study, confusion)
    if not study.permutation_pvalues and study.test_of_means is not None:
        sentences.append("The accuracy is set beside chance, but the difference was not tested.")
    return sentences


def _of_weak_classification(study: Study, confusion: Confusion) -> list[str]:
    """What a reader who saw only the overall accuracy would miss."""
    sentences = []
    counts = confusion.table.to_numpy()
    if np.trace(counts) <= counts.sum(axis=1).max():
        sentences.append(
            "In cross-validation, the model was no more accurate than always choosing the largest "
            "class."
        )
    is_mostly_missed = confusion.rates["sensitivity"].to_numpy() < 0.5
    missed = [
        label for label, is_missed in zip(study.classes, is_mostly_missed, strict=True) if is_missed
    ]
    if missed:
        which = f"class {missed[0]}" if len(missed) == 1 else f"classes {apa.series(missed)}"
        if len(missed) > _MOST_NAMED:
            which = f"{len(missed)} of the {len(study.classes)} classes"
        sentences.append(f"In cross-validation, most observations of {which} were misclassified.")
    return sentences


def _of_permutations(study: Study) -> list[str]:
    test = study.permutation
    if test is None:
        return []
    if 1 / (1 + len(test.null)) < apa.LEVEL:
        return list(test.notes)
    too_few = (
        f"With only {plural(len(test.null), 'permutation')} no p-value can be below .05, so the "
        "permutation test could not have found any difference."
    )
    return [*test.notes, too_few]
