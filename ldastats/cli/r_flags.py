"""The flags that describe a saved R model, and how Python's side corresponds to it."""

import csv
import re
from argparse import ArgumentParser, Namespace, _ActionsContainer

from ldastats.cli import flags
from ldastats.exceptions import InputError

_DATE = r"\d{4}-\d\d-\d\d"
_END = rf"({_DATE}|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)?"
_RANGE = re.compile(f"{_END}:{_END}")


def add_object_flags(group: _ActionsContainer) -> None:
    """What it takes to read the model, whether to import it or to run it."""
    group.add_argument("--r-object", metavar="NAME", help="the model, if the file holds several")
    group.add_argument(
        "--trusted", action="store_true", help="let the model's file run any code that it holds"
    )
    flags.add_list(group, "--rename", "R's name for a column that has another here", "OURS=R")
    flags.add_list(group, "--labels", "R's label for each class, such as 0=No 1=Yes", "OURS=R")
    flags.add_list(
        group, "--contrasts", "the R model's, such as f=contr.sum, if an error asks", "COL=NAME"
    )


def add_r_model_flags(parser: ArgumentParser, *, required: bool) -> None:
    """The R model that is to score some rows, and the production rule."""
    group = parser.add_argument_group("the R model")
    group.add_argument(
        "--r-model",
        metavar="FIT.rds",
        required=required,
        help="a model saved in an .rds or .RData file",
    )
    add_object_flags(group)
    group.add_argument(
        "--r-predict", metavar="CODE", help="for any other model: 'function(model, newdata) ...'"
    )
    flags.add_list(
        group,
        "--valid",
        "the only values that production sends, such as age=18:120 income=0: home=OWN,RENT",
        "COL=VALUES",
    )
    group.add_argument(
        "--timeout",
        type=float,
        default=600,
        metavar="SECONDS",
        help="for all of R's part (default: 600)",
    )
    flags.add_rule_flags(parser.add_argument_group("the production rule"))


def labels(args: Namespace) -> dict[str, str]:
    """R's class for each of our labels. One of R's may be blank, as in `--labels none=`."""
    words = args.labels or []
    blank = [word for word in words if word.endswith("=")]
    pairs = flags.parse_pairs([word for word in words if word not in blank], "--labels")
    return pairs | {word.removesuffix("="): "" for word in blank}


def _valid(words: list[str] | None) -> dict[str, object] | None:
    """The words of --valid as the library's `valid`: a range has a colon, and levels commas."""
    valid: dict[str, object] = {}
    for word in words or ():
        name, _, values = word.partition("=")
        if not values or name in valid:
            raise InputError(f"--valid needs one word COL=VALUES for each column, not {word!r}.")
        ends = _RANGE.fullmatch(values)
        valid[name] = tuple(map(_end, ends.groups())) if ends else next(csv.reader([values]))
    return valid or None


def _end(text: str | None) -> float | str | None:
    """One end of a range: a number, a date, or none."""
    return text if text is None or re.fullmatch(_DATE, text) else float(text)


def r_model_options(args: Namespace) -> dict[str, object]:
    """The values of those flags, as arguments of `parity.audit`."""
    return {
        "r_model": args.r_model,
        "r_object": args.r_object,
        "r_predict": args.r_predict,
        "trusted": args.trusted,
        "rename": flags.parse_pairs(args.rename, "--rename"),
        "labels": labels(args),
        "contrasts": flags.parse_pairs(args.contrasts, "--contrasts"),
        "threshold": flags.parse_threshold(args.threshold),
        "costs": flags.parse_costs(args.cost),
        "abstain": args.abstain,
        "valid": _valid(args.valid),
        "timeout": args.timeout,
    }
