"""The methods paragraph: the data, the model, and how it was validated and tested."""

from collections.abc import Iterator, Sequence

import numpy as np

from ldastats._data import wording
from ldastats._messages import plural
from ldastats._render import apa
from ldastats._render.rich import Rich, joined, phrase
from ldastats._version import VERSION
from ldastats.fitting.options import Value, declarations
from ldastats.writeup.assessment import Assessment
from ldastats.writeup.study import Study

_MOST_NAMED = 10
_MOST_CANDIDATES_NAMED = 4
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
        _missing(study),
        _filled(study),
        _groups(study),
        _references(study),
        _selection(study),
        *study.record.description.sentences,
        *_options(study),
        _tuning(study),
        _priors(study),
        *_rule(study),
        *_validation(study),
        _held_out(study),
        _permutation(study),
        _software(study),
    ]
    return joined(sentences)


def _purpose(study: Study) -> str:
    schema = study.record.schema
    names = list(schema.worded_names)
    if schema.design.variables:  # a factor is one predictor, however many columns code it
        terms = (schema.design.columns[term.columns[0]] for term in schema.design.whole_terms)
        names = [wording.of_term(schema.design, parts, schema.labels) for parts in terms]
    has_products = any(len(parts) > 1 for parts in schema.design.columns)
    predictors = apa.counted(len(names), "term" if has_products else "predictor")
    if len(names) <= _MOST_NAMED:
        predictors += f": {apa.series(names)}"
    analysis = apa.capitalised(analysis_name(study))
    return f"{analysis} was used to predict {schema.worded_response} from {predictors}."


def _references(study: Study) -> str:
    """The level of each factor that its others are set against."""
    schema = study.record.schema
    in_use = {part.variable for parts in schema.design.columns for part in parts if not part.full}
    references = [
        f"{variable.levels[level]} for {wording.of_variable(variable, schema.labels)}"
        for variable in (schema.design.variables[number] for number in sorted(in_use))
        if variable.levels is not None and (level := wording.reference_of(variable)) is not None
    ]
    if len(references) > _MOST_NAMED:
        return "Each factor was coded against its first level."
    opening = "level was" if len(references) == 1 else "levels were"
    return f"The reference {opening} {apa.series(references)}." if references else ""


def _by_variable(study: Study, gaps: Sequence[tuple[str, int]]) -> list[str]:
    labels, most = study.record.schema.labels, sorted(gaps, key=lambda gap: -gap[1])[:_MOST_NAMED]
    named = [f"{labels.get(name, name)} in {count:,}" for name, count in most]
    if len(gaps) > _MOST_NAMED:
        named.append(f"{len(gaps) - _MOST_NAMED:,} other variables in no more")
    return named


def _filled(study: Study) -> str:
    filled = study.record.schema.filled
    if not filled:
        return ""
    return (
        "Missing values were replaced by the training mean, or by a factor's commonest level: "
        f"{apa.series(_by_variable(study, filled))}."
    )


def _missing(study: Study) -> str:
    """The observations that were left out, by variable."""
    schema = study.record.schema
    if not schema.dropped:
        return ""
    gaps, named = schema.gaps, _by_variable(study, schema.gaps)
    rows = plural(schema.dropped, "row") if study.is_weighted else f"{schema.dropped:,}"
    were = "was" if schema.dropped == 1 else "were"
    excluded = f"A further {rows} {were} excluded for missing values"
    overlap = " Some lacked several." if sum(count for _, count in gaps) > schema.dropped else ""
    return f"{excluded}: {apa.series(named)}.{overlap}" if named else f"{excluded}."


def _rule(study: Study) -> list[str]:
    """How posterior probabilities became decisions, if not in the usual way."""
    rule, costs = study.rule.checked, study.rule.checked.costs
    if rule.threshold is not None:
        position, cut = rule.threshold
        chosen = {
            "training": " That threshold was chosen on the training sample.",
            "held-out": " That threshold was chosen on the held-out sample.",
            "other": " That threshold was chosen on another sample.",
            None: "",
        }
        return [
            f"An observation was assigned to {study.named_class(position)} if that posterior "
            f"probability was above {apa.setting(cut)}.{chosen[study.chooser]}"
        ]
    if costs is None:
        return []
    usual = 1 - np.eye(len(costs))
    is_listed = (costs != usual) | (len(costs) == 2) & (usual > 0)
    prices = [
        f"{costs[actual, given]:g} for assigning {study.named_class(actual)} to "
        f"{study.named_class(given)}"
        for actual, given in np.argwhere(is_listed).tolist()
    ]
    if (usual > 0)[~is_listed].any():
        prices.append("1 for any other error")
    return [
        "Each observation was assigned to the class of least expected cost, with costs of "
        f"{apa.series(prices)}."
    ]


def _held_out(study: Study) -> str:
    if study.held_out is None:
        return ""
    confusion, evaluation = study.held_out.confusion, study.held_out.evaluation
    is_weighted = evaluation is not None and evaluation.scored_rows[0].weights is not None
    dropped = (
        f", after excluding {confusion.dropped:,} with missing values" if confusion.dropped else ""
    )
    return phrase(
        "The model was then applied to a held-out sample (*n* = {count}{weights}{dropped}){apart}.",
        weights=(", counting frequency weights" if is_weighted else ", unweighted")
        * (study.is_weighted or is_weighted),
        apart=", which played no part in fitting it" * study.is_in_memory,
        count=apa.count(confusion.nobs),
        dropped=dropped,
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
    return phrase(
        "{there} *N* = {nobs} observations{weighted} in {count}{classes}.",
        there="There were" if study.held_out is None else "The training sample had",
        nobs=apa.count(schema.nobs),
        weighted=", counting frequency weights," if study.is_weighted else "",
        count=apa.counted(len(study.classes), "class"),
        classes=classes,
    )


def _groups(study: Study) -> str:
    grouping = study.record.schema.grouping
    if grouping is None:
        return ""
    name = (
        ""
        if grouping.name == "groups"
        else f" ({study.record.schema.labels.get(grouping.name, grouping.name)})"
    )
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
        rules.append(
            f"{apa.series([_worded_term(study, name) for name in selection.include])} always "
            "included"
        )
    if selection.max_steps is not None:
        rules.append(f"at most {plural(selection.max_steps, 'step')}")
    if selection.whole_factors:
        rules.append("each factor taken whole")
    # A saved model keeps the predictors that were chosen, and not the other candidates.
    has_candidates = not record.candidates.selected and record.candidates.source.has_rows
    return phrase(
        "The predictors were chosen{among} by {search} selection on Wilks' Λ ({rules}).",
        among=f" from {len(record.candidates.schema.design.whole_terms):,} candidates"
        * has_candidates,
        search=_SEARCHES[selection.direction],
        rules=joined(rules, "; "),
    )


def _worded_term(study: Study, name: str) -> str:
    schema = study.record.schema
    return dict(zip(schema.names, schema.worded_names, strict=True)).get(
        name, schema.labels.get(name, name)
    )


def _written(value: Value) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return value if isinstance(value, str) else f"{value:.4g}"


def _options(study: Study) -> Iterator[str]:
    """A sentence for each option that the model's own sentences do not give."""
    record = study.record
    tuned = () if record.trial is None else record.trial.settings[0]
    for name, declared in declarations(record.estimator).items():
        value = getattr(record.estimator, name)
        if not isinstance(value, Value) or declared.stated == "never":
            continue
        if name not in tuned and (declared.stated == "always" or value != declared.default):
            yield f"The {declared.label} was {_written(value)}."


def _tuning(study: Study) -> str:
    record = study.record
    trial, tuning = record.trial, record.procedure.tuning
    if trial is None or tuning is None:
        return ""
    choices = []
    for name, chosen in trial.settings[trial.best].items():
        tried = sorted({setting[name] for setting in trial.settings})  # type: ignore[type-var]
        among: str = apa.series([_written(value) for value in tried])
        if len(tried) > _MOST_CANDIDATES_NAMED:
            among = f"{len(tried)} values from {_written(tried[0])} to {_written(tried[-1])}"
        label = declarations(record.estimator)[name].label
        choices.append(f"the {label} ({_written(chosen)}) among {among}")
    grouped = "" if record.schema.grouping is None else "grouped "
    return (
        f"The least error in {grouped}{trial.folds}-fold cross-validation (seed {tuning.seed}) "
        f"chose {apa.series(choices)}."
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
    if not isinstance(validation, Assessment):
        return ["Classification accuracy could not be cross-validated."]
    if study.record.schema.grouping is not None:
        how = "no group was used to classify its own observations"
    elif validation.has_folds:
        how = "each stratified fold was classified by a model fitted to the others"
    else:
        how = "each observation was classified by a model fitted to the others"
    sentence = f"Classification accuracy was estimated by {validation.name}, in which {how}."
    return [sentence, *_steps_repeated(study, validation)]


def _steps_repeated(study: Study, validation: Assessment) -> list[str]:
    """Which of the steps that looked at the data were done again without the held-out rows."""
    record = study.record
    repeated = ["the replacement of missing values"] * record.procedure.fills
    repeated += [] if record.procedure.selection is None else ["the selection of predictors"]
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
    within = ""
    if test.design.strata is not None:
        name, count = test.design.strata
        named = "" if name == "strata" else f" of {study.record.schema.labels.get(name, name)}"
        within = f", within each of {count:,} strata{named}"
    return (
        f"A permutation test refitted the model to {plural(len(test.null), 'random permutation')} "
        f"of {_PERMUTED[str(facts['Permuted'])]}{within} (seed {facts['Seed']})."
    )


def _software(study: Study) -> str:
    return f"The analysis used ldastats {VERSION}."
