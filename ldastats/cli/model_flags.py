"""The flags that choose a model and set its options, which follow from what each model declares."""

import inspect
import re
from argparse import (
    ArgumentError,
    ArgumentParser,
    BooleanOptionalAction,
    Namespace,
    _ActionsContainer,
)
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ldastats import _registry
from ldastats.cli.flags import flag_of, parse_number, whole_number
from ldastats.exceptions import InputError

if TYPE_CHECKING:
    from ldastats.fitting.options import Declaration

_COMPARED = ("lda", "qda", "logit")
_PREFIX = "option "  # which keeps a model's options apart from the command's own
_TUNING = "Validation chooses among a list of values, as in 5,10,20 or 1:30."


def options_of(model: str) -> dict[str, "Declaration"]:
    """The options of a model that have a flag. One without help is for Python alone."""
    from ldastats.fitting.options import declarations

    kind = _registry.commands()[model]
    parameters = inspect.signature(kind.model_type.fit).parameters  # type: ignore[attr-defined]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {
        name: each
        for name, each in declarations(kind.estimator_type).items()
        if each.flag and each.help and name != "seed" and (takes_any or name in parameters)
    }


def add_flags(parser: ArgumentParser, *, several: bool = False) -> None:
    """The model, or `several`, and all their options. Add these last, so that the others win."""
    models = list(_registry.commands())
    group = parser.add_argument_group("model", _TUNING)
    if several:
        group.add_argument(
            "--models",
            "--model",
            nargs="+",
            choices=models,
            default=_COMPARED,
            help=f"default: {' '.join(_COMPARED)}",
        )
    else:
        group.add_argument("--model", choices=models, default="lda", help="default: lda")
    group.add_argument(
        "--prior",
        nargs="+",
        metavar="P",
        help="equal, LABEL=P ..., or numbers in class order (default: class shares)",
    )
    group.add_argument(
        "--seed", type=whole_number, help="for tuning, resampling and random fits (default: 0)"
    )
    takers: dict[tuple[str, bool], dict[str, Declaration]] = {}
    for model in models:
        for name, declared in options_of(model).items():
            takers.setdefault((name, declared.flag is bool), {})[model] = declared
    for (name, _), by_model in takers.items():
        try:
            _add_option(group, flag_of(name), by_model)
        except ArgumentError:  # the command has a flag of that name
            _add_option(group, flag_of(f"model_{name}"), by_model)


def _add_option(group: _ActionsContainer, flag: str, by_model: dict[str, "Declaration"]) -> None:
    declared = next(iter(by_model.values()))
    details = [f"for {', '.join(by_model)}"]
    if declared.candidates and declared.flag is not bool:
        details.append("cv tries the usual values")
    defaults = {str(each.default) for each in by_model.values()}
    if len(defaults) == 1 and declared.default:
        details.append(f"default: {declared.default}")
    text = f"{declared.help} ({'; '.join(details)})".replace("%", "%%")
    destination = _PREFIX + declared.name
    if declared.flag is not bool:
        group.add_argument(flag, dest=destination, metavar="VALUE", help=text)
    elif any(each.default for each in by_model.values()):
        group.add_argument(flag, dest=destination, action=BooleanOptionalAction, help=text)
    else:
        group.add_argument(flag, dest=destination, action="store_true", default=None, help=text)


def given(args: Namespace) -> dict[str, str | bool]:
    """The word of each option that was typed, by its name."""
    return {
        name.removeprefix(_PREFIX): word
        for name, word in vars(args).items()
        if name.startswith(_PREFIX) and word is not None
    }


def value_of(word: str | bool, declared: "Declaration") -> object:
    """What the word of an option stands for: one value, "cv", or a list to choose among."""
    flag = flag_of(declared.name)
    if isinstance(word, bool) or (declared.flag is str and not declared.tunable):
        return word
    values: Sequence[object] = word.split(",")
    if declared.flag is not str and not word.isalpha():
        values = _numbers(word, flag)
    return values if len(values) > 1 or ":" in word else values[0]


def _numbers(word: str, flag: str) -> Sequence[float]:
    first, colon, last = word.partition(":")
    if colon and first.isdecimal() and last.isdecimal():
        if int(first) > int(last):
            raise InputError(f"{flag} {word} runs backwards.", f"Write {last}:{first}.")
        return list(range(int(first), int(last) + 1))
    if re.fullmatch(r"0,\d+", word):
        remedy = f"Write it with a point, or as 0.0,{word[2:]} for two candidates."
        raise InputError(f"{flag} {word} has a decimal comma.", remedy)
    return [int(part) if part.isdecimal() else parse_number(part, flag) for part in word.split(",")]


def tuned(args: Namespace) -> list[str]:
    """The flags whose values are to be chosen by validation, whether or not they were typed."""
    from ldastats.fitting.tuning import tuning_of

    words = given(args)
    flags: dict[str, object] = {}
    for model in getattr(args, "models", None) or [args.model]:
        declared = options_of(model)
        usual = {name: "cv" for name, each in declared.items() if each.is_tuned_by_default}
        typed = usual | {name: word for name, word in words.items() if name in declared}
        options = {name: value_of(word, declared[name]) for name, word in typed.items()}
        tuning = tuning_of(_registry.commands()[model].estimator_type, options, None)
        flags |= {name: typed[name] for name in (tuning.candidates if tuning else ())}
    return [f"{flag_of(name)} {word}" for name, word in flags.items()]
