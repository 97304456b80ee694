"""What a reader should know before trusting the results, in plain words."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import compress

import numpy as np

from ldastats._core.limits import TooLarge
from ldastats._data.leakage import LEAKED
from ldastats._messages import plural
from ldastats._render import apa
from ldastats._render.rich import phrase
from ldastats.exceptions import (
    ConvergenceWarning,
    RankWarning,
    SeparationWarning,
    UnavailableError,
)
from ldastats.fitting.capabilities import need
from ldastats.fitting.classical import ResidualChecks
from ldastats.inference.assumptions import DOUBTFUL
from ldastats.inference.confusion import (
    NEW_ROWS_LACK_GROUPS,
    UNSETTLED,
)
from ldastats.writeup import measures
from ldastats.writeup.assessment import Assessment
from ldastats.writeup.study import Study

_MOST_NAMED = 6
_COARSE_P = 0.005
_MUCH_MISSING = 0.1
_ROWS_FOR_A_PREDICTOR = 2
_FEW_OBSERVATIONS = 20


def caveats(study: Study) -> list[str]:
    """Every caveat, once, in words for a reader. The fit's own warnings were for the author."""
    every_caveat = [
        *_of_the_fit(study),
        *_of_missing_values(study),
        *_of_small_classes(study),
        *_of_groups(study),
        *_of_missing_tests(study),
        *_of_the_means(study),
        *_of_assumptions(study),
        *_of_validation(study),
        *_of_the_lead(study),
        *_of_permutations(study),
    ]
    if not study.is_in_memory:
        every_caveat.append(
            "The training observations were not at hand, so the figures and measures that need "
            "each one are left out."
        )
    if not study.is_in_memory and study.held_out is not None:
        every_caveat.append("So the held-out sample could not be checked for overlap with them.")
    return list(dict.fromkeys(every_caveat))


def of_a_case(study: Study) -> list[str]:
    """The caveats that bear on one case's classification."""
    return [
        "The model can choose only among its own classes, and its accuracy holds only for cases "
        "that are measured like, and drawn from the same populations as, the known observations.",
        *_of_the_fit(study),
        *_of_small_classes(study),
        *_of_assumptions(study),
        *_of_validation(study),
    ]


def _of_the_fit(study: Study) -> Iterator[str]:
    """What each kind of warning of the whole fit means for its results."""
    record = study.record
    schema = record.schema
    words = dict(zip(schema.names, schema.worded_names, strict=True))
    for note in record.fit_notes:
        example = f", among them {words[note.column]}," if note.column in words else ""
        if note == LEAKED:
            yield (
                "A predictor was computed from the classes themselves, so no result here is valid."
            )
        elif note.category is RankWarning and note.column is None:
            yield "The observations were too few to determine a coefficient for every predictor."
        elif note.category is RankWarning:
            yield (
                f"Some predictors{example} were constant or were linear combinations of others, so "
                "their separate coefficients are not determined."
            )
        elif note.category is SeparationWarning and record.capabilities.has_no_maximum:
            yield (
                "The predictors separate some classes perfectly in these data, so the likelihood "
                "has no maximum, and the posterior probabilities are too extreme."
            )
        elif note.category is SeparationWarning and note.column is not None:
            yield (
                f"Some predictors{example} together separate the classes in a way that the model "
                "cannot use."
            )
        elif note.category is SeparationWarning:
            yield "The class means did not differ, so the model assigns by the priors alone."
        elif note.category is ConvergenceWarning:
            yield "The fit stopped before it converged."
    for position in np.flatnonzero(record.prior == 0):
        yield f"The prior of {study.named_class(int(position))} was 0, so it was never predicted."
    if schema.grouping is not None and schema.grouping.name in schema.design.inputs:
        yield "The variable that gives the groups was also a predictor."
    if not schema.whole_weights:
        yield "The weights were not whole numbers, so tests and intervals count each row once."
    elif study.is_weighted and schema.grouping is None:
        yield "A row's frequency weight was taken to count separate, independent observations."


def _of_missing_values(study: Study) -> list[str]:
    schema = study.record.schema
    share = schema.dropped / (schema.dropped + schema.nobs)
    if share < _MUCH_MISSING or study.is_weighted:
        return []
    return [
        f"{study.numbers.percentage(share)} of the observations were excluded for missing values. "
        "The results may not hold for them, if they differ from the others."
    ]


def box_test(study: Study) -> tuple[str, bool] | None:
    """Box's test of the continuous predictors, and whether it rejects. None if it cannot be had."""
    record = study.continuous
    if record is None or record.schema.grouping is not None:
        return None
    try:
        tests = need(record.capabilities.covariance_tests)
        row = tests.box_m_nonsingular().loc["chi2"]
    except (UnavailableError, TooLarge):
        return None
    if not tests.describes_the_rule or np.isnan(row["p"]):
        return None
    differ = bool(row["p"] < DOUBTFUL)
    singular = [study.named_class(int(each)) for each in np.flatnonzero(tests.singular_classes)]
    if singular and not differ:  # the classes that it leaves out may be those that differ
        return None
    numbers = study.numbers
    nobs = record.training.counts[~tests.singular_classes].sum()
    test = numbers.chi_square(row["statistic"], row["df1"], nobs, row["p"])
    text = phrase("Box's *M* = {m}, {test}", m=numbers.plain(row["M"]), test=test)
    if singular:
        names = apa.series(singular) if len(singular) <= _MOST_NAMED else f"{len(singular)} classes"
        text = phrase("{text}, leaving out {names} for a singular matrix", text=text, names=names)
    return text, differ


def covariance_sentences(study: Study) -> list[str]:
    """Box's test, for the results."""
    result = box_test(study) if study.has_classical_tests else None
    if result is None:
        return []
    text, differ = result
    sentence = phrase(
        "{the} classes' covariance matrices {verdict} at the customary .001 level, {test}.",
        the="The" if study.continuous is study.record else "For the continuous predictors, the",
        verdict="differed" if differ else "were not shown to differ",
        test=text,
    )
    return [sentence]


def _can_fit_by_class(study: Study) -> bool:
    """Whether every class has the rows for a covariance matrix of its own."""
    training, tests = study.record.training, study.record.capabilities.covariance_tests
    if training.counts.min() < _ROWS_FOR_A_PREDICTOR * len(training.names):
        return False
    with suppress(UnavailableError, TooLarge):
        return not need(tests).singular_classes.any()
    return False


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
        sentences += [each.problem for each in (log_odds.caveats if reason is None else [reason])]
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
    if record.procedure.fills:
        return [
            "Replacing missing values understates the spread within classes, so the usual tests "
            "are not reported. The tables count the replacements as observed."
        ]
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
    basis = "permutation test" if study.permutation_pvalues else "accuracy"
    return [f"{reason.problem} So the conclusion rests on the {basis}."]


def _of_assumptions(study: Study) -> Iterator[str]:
    record = study.record
    if record.description.assumes_one_covariance and study.continuous is not None:
        box = box_test(study)
        if box is None:
            yield (
                "The model assumes that the classes share one covariance matrix, which could not "
                "be tested for this fit."
            )
        elif box[1]:
            advice = ", and quadratic discriminant analysis may suit the data better"
            yield (
                "The classes appear to have unequal covariances, whereas the model assumes that "
                "they share one matrix. Posterior probabilities and any classical tests are then "
                f"approximate{advice if _can_fit_by_class(study) else ''}."
            )
    if record.capabilities.typicality is not None and study.continuous is not record:
        yield (
            "The model treats its categorical predictors as if they were normally distributed, so "
            "its posterior probabilities are approximate."
        )
    residuals = study.continuous and study.continuous.capabilities.residuals
    if not isinstance(residuals, ResidualChecks):
        if study.strengths is not None and len(leaks := np.flatnonzero(np.isinf(study.strengths))):
            yield (
                f"{study.names(leaks)[0]} was constant within each class and differed between "
                "them, so it may only restate the class."
            )
        return
    box = box_test(study)
    with suppress(UnavailableError):
        z, p_value = residuals.kurtosis()
        # Classes of unequal spread give the pooled residuals heavy tails, though each is normal.
        if p_value < DOUBTFUL and not (z > 0 and box is not None and box[1]):
            yield (
                "The model assumes normal distributions within the classes, but by Mardia's "
                f"kurtosis their tails appear to be {'heavier' if z > 0 else 'lighter'} than that."
            )


def _of_validation(study: Study) -> Iterator[str]:
    validation = study.validation
    if not isinstance(validation, Assessment):
        if study.held_out is None:
            yield (
                "The accuracy could not be cross-validated, so how well the model classifies new "
                "observations is not known."
            )
        return
    confusion = validation.confusion
    if UNSETTLED in confusion.notes:
        yield "Its refits may therefore be far from it, and their measures have no intervals."
    if unclassified := confusion.unclassified.sum():
        yield (
            f"The cross-validated rates leave out {apa.count(unclassified)} of the observations, "
            "without each of which no model could be fitted."
        )
    if validation.is_optimistic:
        yield (
            "The threshold was chosen on the training sample, so the cross-validated measures at "
            "that threshold are optimistic, and have no intervals."
        )


def _of_the_lead(study: Study) -> Iterator[str]:
    """What a reader who saw only the overall accuracy would miss."""
    lead = study.lead
    if lead is None:
        return
    confusion, where = (
        lead.confusion,
        "the held-out sample" if lead.is_held_out else "cross-validation",
    )
    if lead.is_held_out and lead.is_optimistic:
        yield (
            "The threshold was chosen on the held-out sample itself, so the measures at that "
            "threshold are optimistic, and have no intervals."
        )
    if NEW_ROWS_LACK_GROUPS in confusion.notes:
        yield "The groups of the held-out sample were not known, so its measures have no intervals."
    if measures.has_calibration(study, lead):
        slope = lead.measures["calibration slope"]
        if slope.upper < 1 or slope.lower > 1:
            fault = "too extreme" if slope.upper < 1 else "too cautious"
            yield f"By the calibration slope, the posterior probabilities were {fault}."
    counts = confusion.table.to_numpy()
    if len(absent := np.flatnonzero(~counts.any(axis=1))):
        names = apa.series([study.named_class(int(each)) for each in absent[:_MOST_NAMED]])
        yield (
            f"{apa.capitalised(where)} had no observation of {names}, so it cannot show how well "
            "the model finds any such."
        )
    elif lead.is_by_class and lead.measures["balanced accuracy"].estimate <= 1 / len(counts):
        yield f"In {where}, the balanced accuracy was no better than chance."
    elif not lead.is_by_class and np.trace(counts) <= counts.sum(axis=1).max():
        yield f"In {where}, the model was no more accurate than always choosing the largest class."
    missed = list(compress(study.classes, confusion.rates["sensitivity"].to_numpy() < 0.5))
    if missed:
        which = f"class {missed[0]}" if len(missed) == 1 else f"classes {apa.series(missed)}"
        if len(missed) > _MOST_NAMED:
            which = f"{len(missed)} of the {len(study.classes)} classes"
        yield f"In {where}, most observations of {which} were misclassified."


def _of_permutations(study: Study) -> Iterator[str]:
    test = study.permutation
    if test is None:
        return
    if test.design.strata is not None:
        yield (
            "Only the permutation test allows for the strata. Every other test, and the accuracy, "
            "also reflects any differences between them."
        )
    if failed := int(test.null.isna().any(axis=1).sum()):
        yield (
            f"No model could be fitted to {failed:,} of the permutations. Each was counted against "
            "the result, so its p-value may be too large."
        )
    if test.design.least_p > _COARSE_P:
        yield (
            "The design allows so few distinct permutations that no p-value can be much below "
            f"{apa.setting(float(f'{test.design.least_p:.2g}'))}."
        )
    if 1 / (1 + len(test.null)) >= apa.LEVEL:
        yield (
            f"With only {plural(len(test.null), 'permutation')} no p-value can be below .05, so "
            "the permutation test could not have found any difference."
        )
