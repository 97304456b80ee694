"""The methods paragraph: the data, the model, and how it was validated and tested."""

from collections.abc import Iterator

import numpy as np

from ldastats._messages import plural
from ldastats._render import apa
from ldastats._render.rich import Rich, joined, phrase
from ldastats._version import VERSION
from ldastats.fitting.options import Value, declarations
from ldastats.writeup.study import Study, Validation

_MOST_NAMED = 10
_SEARCHES = {"forward": "forward", "backward": "backward", "both": "stepwise"}
_PERMUTED = {
    "rows": "the class labels",
    "whole groups": "the class labels of whole groups",
    "names within groups": "the names of the classes within whole groups",
}


def analysis_name(study: Study) -> str:
    """What the analysis is called, as it would be in the middle of a sentence."""
    return study.record.description.name or f"{study.model_name} classification"


def paragraph(study: Study) -> Rich:
    """All the methods."""
    sentences = [
        _purpose(study),
        _sample(study),
        _groups(study),
        _selection(study),
        *study.record.description.sentences,
        *_options(study),
        _tuning(study),
        _priors(study),
        *_validation(study),
        _permutation(study),
        _software(study),
    ]
    return joined(sentences)


def _purpose(study: Study) -> str:
    names = [str(name) for name in study.record.training.names]
    predictors = apa.counted(len(names), "predictor")
    if any(variable.levels is not None for variable in study.record.schema.design.variables):
        predictors += ", counting each column that codes a factor"
    if len(names) <= _MOST_NAMED:
        predictors += f": {apa.series(names)}"
    response = study.record.schema.response.name
    return (
        f"{apa.capitalised(analysis_name(study))} was used to predict {response} from {predictors}."
    )


def _sample(study: Study) -> Rich:
    schema = study.record.schema
    if len(study.classes) > _MOST_NAMED:
        least, most = apa.count(schema.counts.min()), apa.count(schema.counts.max())
        sizes = least if least == most else f"{least} to {most}"
        classes = phrase(" (*n* = {sizes} each)", sizes=sizes)
    else:
        each = [
            phrase("{label} (*n* = {size})", label=label, size=apa.count(size))
            for label, size in zip(study.classes, schema.counts, strict=True)
        ]
        classes = phrase(": {each}", each=apa.series(each))
    dropped = ""
    if schema.dropped:
        dropped = f"After excluding {plural(schema.dropped, 'row')} with missing values, there"
    return phrase(
        "{there} were *N* = {nobs} observations{weighted} in {count}{classes}.",
        there=dropped or "There",
        nobs=apa.count(schema.nobs),
        weighted=", counting frequency weights," if study.is_weighted else "",
        count=apa.counted(len(study.classes), "class"),
        classes=classes,
    )


def _groups(study: Study) -> str:
    grouping = study.record.schema.grouping
    if grouping is None:
        return ""
    name = "" if grouping.name == "groups" else f" ({grouping.name})"
    return (
        f"The observations came in {grouping.count:,} groups{name}, and were not treated as "
        "independent."
    )


def _selection(study: Study) -> str:
    record = study.record
    selection = record.procedure.selection
    if selection is None:
        return "The predictors were selected on these data." if record.training.selected else ""
    if selection.f_enter is None:
        symbol, enter, remove = "p", apa.setting(selection.enter), apa.setting(selection.stay)
    else:
        symbol, enter, remove = "F", f"{selection.f_enter:g}", f"{selection.f_remove:g}"
    rules: list[str] = []
    if selection.direction != "backward":
        rules.append(phrase("*{symbol}* to enter {value}", symbol=symbol, value=enter))
    if selection.direction != "forward":
        rules.append(phrase("*{symbol}* to remove {value}", symbol=symbol, value=remove))
    if selection.include:
        rules.append(f"{apa.series(selection.include)} always included")
    if selection.max_steps is not None:
        rules.append(f"at most {plural(selection.max_steps, 'step')}")
    if selection.whole_factors:
        rules.append("each factor taken whole")
    # A saved model keeps the predictors that were chosen, and not the other candidates.
    has_candidates = not record.candidates.selected and record.candidates.source.has_rows
    return phrase(
        "The predictors were chosen{among} by {search} selection on Wilks' Λ ({rules}).",
        among=f" from {len(record.candidates.names):,} candidates" if has_candidates else "",
        search=_SEARCHES[selection.direction],
        rules=joined(rules, "; "),
    )


def _options(study: Study) -> Iterator[str]:
    """A sentence for each option that the model's own sentences do not give."""
    record = study.record
    tuned = () if record.trial is None else record.trial.settings[0]
    for name, declared in declarations(record.estimator).items():
        value = getattr(record.estimator, name)
        if not isinstance(value, Value) or declared.stated == "never":
            continue
        if declared.stated == "always" or value != declared.default or name in tuned:
            written = value if isinstance(value, str) else f"{value:g}"
            if isinstance(value, bool):
                written = "on" if value else "off"
            yield f"The {declared.label} was {written}."


def _tuning(study: Study) -> str:
    trial = study.record.trial
    if trial is None:
        return ""
    options = [declarations(study.record.estimator)[option].label for option in trial.settings[0]]
    grouped = "" if study.record.schema.grouping is None else "grouped "
    return (
        f"The {apa.series(options)} {'was' if len(options) == 1 else 'were'} chosen among "
        f"{plural(len(trial.settings), 'candidate')}, for the least error in {grouped}"
        f"{trial.folds}-fold cross-validation."
    )


def _priors(study: Study) -> str:
    record = study.record
    if not record.estimator.uses_prior:
        return ""
    if not record.training.prior_given:
        return "Prior probabilities were proportional to the class sizes."
    if not np.ptp(record.prior):
        return "Prior probabilities were equal."
    priors = [
        f"{apa.setting(prior)} for {label}"
        for label, prior in zip(study.classes, record.prior, strict=True)
    ]
    return f"Prior probabilities were set to {apa.series(priors)}."


def _validation(study: Study) -> list[str]:
    validation = study.validation
    if not isinstance(validation, Validation):
        return ["Classification accuracy could not be cross-validated."]
    if study.record.schema.grouping is not None:
        how = "no group was used to classify its own observations"
    elif validation.has_folds:
        how = "each stratified fold was classified by a model fitted to the others"
    else:
        how = "each observation was classified by a model fitted to the others"
    sentence = f"Classification accuracy was estimated by {validation.name}, in which {how}."
    return [sentence, *_steps_repeated(study, validation)]


def _steps_repeated(study: Study, validation: Validation) -> list[str]:
    """Which of the steps that looked at the data were done again without the held-out rows."""
    record = study.record
    repeated = [] if record.procedure.selection is None else ["the selection of predictors"]
    repeated += record.description.steps
    if record.trial is not None:
        repeated.append("the tuning")
    fixed: list[str] = []
    is_by_rows = not validation.has_folds and record.schema.grouping is None
    (fixed if is_by_rows else repeated).extend(record.description.held_steps)
    sentences = []
    if repeated:
        sentences.append(f"Each refit repeated {apa.series(repeated)}.")
    if fixed:
        sentences.append(f"The refits did not repeat {apa.series(fixed)}.")
    return sentences


def _permutation(study: Study) -> str:
    test = study.permutation
    if test is None or not study.permutation_pvalues:
        return ""
    facts = test.design.facts
    return (
        f"A permutation test refitted the model to {plural(len(test.null), 'random permutation')} "
        f"of {_PERMUTED[str(facts['Permuted'])]} (seed {facts['Seed']})."
    )


def _software(study: Study) -> str:
    return f"The analysis used ldastats {VERSION}."
