"""The flags that several commands share, and the values that their words stand for."""

import re
from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer
from collections.abc import Sequence
from typing import TypeAlias

from ldastats._render.formats import FORMATS
from ldastats.exceptions import InputError

Prior: TypeAlias = str | dict[str, float] | list[float] | None

WHICH = (
    "posterior",
    "log_posterior",
    "class",
    "log_odds",
    "scores",
    "canonical",
    "distance",
    "typicality",
    "rank_typicality",
    "used",
)

DATA_USAGE = "(FILE | --example NAME) (--response COL | --formula F)"
_COMPARED = ("lda", "qda", "logit")


def whole_number(text: str) -> int:
    """The type of a flag that counts something."""
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def which_list(text: str) -> tuple[str, ...]:
    """The type of --which: one or more kinds of column, between commas."""
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if word not in WHICH:
            raise ArgumentTypeError(f"invalid choice: {word!r} (choose from {', '.join(WHICH)})")
    return tuple(dict.fromkeys(words))


def parse_number(text: str, flag: str) -> float:
    """A number among a flag's words."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{flag} needs a number, not {text!r}.") from None


def is_tuned(word: str | None) -> bool:
    """Whether the word of --pca or --shrinkage leaves the choice to validation."""
    return word is not None and (word == "cv" or "," in word or ":" in word)


def parse_tunable(word: str, flag: str) -> str | float | list[float]:
    """The word of --pca or --shrinkage: a name, a number, a list 1,2,5 or a range 1:30."""
    if word.isalpha():
        return word
    first, colon, last = word.partition(":")
    if colon and first.isdecimal() and last.isdecimal():
        if int(first) > int(last):
            raise InputError(f"{flag} {word} runs backwards.", f"Write {last}:{first}.")
        return list(range(int(first), int(last) + 1))
    if re.fullmatch(r"0,\d+", word):
        raise InputError(f"{flag} {word} has a decimal comma.", "Write it with a point.")
    parts = word.split(",")
    numbers = [int(part) if part.isdecimal() else parse_number(part, flag) for part in parts]
    return numbers if len(numbers) > 1 else numbers[0]


def parse_prior(words: list[str] | None) -> Prior:
    """The words of --prior as the library's `prior`."""
    if words is None:
        return None
    if words == ["equal"]:
        return "equal"
    if len(words) == 1:
        words = words[0].split(",")
    if not all("=" in word for word in words):
        return [parse_number(word, "--prior") for word in words]
    prior = {}
    for word in words:
        label, _, share = word.rpartition("=")
        prior[label] = parse_number(share, "--prior")
    return prior


def parse_pairs(words: list[str] | None, flag: str) -> dict[str, str]:
    """Words of the form NAME=VALUE."""
    pairs: dict[str, str] = {}
    for word in words or ():
        name, _, value = word.rpartition("=")
        if not name or not value:
            raise InputError(f"{flag} needs words of the form NAME=VALUE, not {word!r}.")
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name!r} two values.", "Keep one of them.")
    return pairs


def parse_costs(triples: list[list[str]] | None) -> dict[tuple[str, str], float] | None:
    """The words of each --cost as the library's `costs`."""
    if not triples:
        return None
    return {
        (actual, predicted): parse_number(cost, "--cost") for actual, predicted, cost in triples
    }


def parse_threshold(word: str | None) -> float | dict[str, float] | None:
    """The word of --threshold as the library's `threshold`."""
    if word is None:
        return None
    label, sign, number = word.rpartition("=")
    cut = parse_number(number, "--threshold")
    return {label: cut} if sign else cut


def flag_of(name: str) -> str:
    """The flag whose value argparse stores under this name."""
    return "--" + name.replace("_", "-")


def add_list(group: _ActionsContainer, flag: str, help: str, metavar: str = "COL") -> None:
    """Add a flag that takes several words, and may be repeated."""
    group.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=help)


def add_rule_flags(group: _ActionsContainer) -> None:
    """The rule that turns posteriors into decisions."""
    group.add_argument(
        "--cost",
        nargs=3,
        action="append",
        metavar=("ACTUAL", "PREDICTED", "COST"),
        help="repeat for each error whose cost is not 1",
    )
    group.add_argument(
        "--threshold",
        metavar="P",
        help="choose the class that is not the baseline above this posterior; LABEL=P names one",
    )
    group.add_argument(
        "--abstain", type=float, metavar="P", help="give no class below this posterior"
    )


def add_scored_row_flags(group: _ActionsContainer, usual_columns: str) -> None:
    """What is written for each scored row."""
    group.add_argument(
        "--which",
        type=which_list,
        metavar="{" + ",".join(WHICH) + "}",
        help=f"the columns beside the class, between commas (default: {usual_columns})",
    )
    add_list(group, "--keep", "input columns to copy, such as an id")
    group.add_argument(
        "--min-typicality",
        type=float,
        metavar="P",
        help="give no class to a row whose every typicality is below this",
    )


def add_data_flags(
    parser: ArgumentParser, *, required: bool = True, can_classify: bool = False
) -> None:
    """The training data, and what each column is for."""
    source = parser.add_mutually_exclusive_group(required=required)
    source.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="delimited text, Excel, Parquet, SPSS, Stata, SAS or R data; - is standard input",
    )
    source.add_argument("--example", metavar="NAME", help="iris, wine or breast_cancer")
    group = parser.add_argument_group("variables")
    group.add_argument("--response", metavar="COL", help="the column of classes")
    add_list(group, "--predictors", "default: every other column")
    add_list(group, "--exclude", "columns to leave out, such as ids")
    group.add_argument("--formula", metavar="F", help="in place of --response: 'y ~ x1 + log(x2)'")
    add_list(group, "--categorical", "columns whose values are levels")
    add_list(
        group, "--not-na", "a label, such as NA, in the response or a --categorical column", "TEXT"
    )
    group.add_argument(
        "--weights", metavar="COL", help="frequency weights (default: an SPSS file's WEIGHT BY)"
    )
    group.add_argument(
        "--no-weights", action="store_true", default=None, help="ignore an SPSS file's WEIGHT BY"
    )
    group.add_argument(
        "--no-check-totals",
        action="store_true",
        default=None,
        help="fit a row that looks like a total",
    )
    group.add_argument(
        "--groups", metavar="COL", help="each row's subject or sample, which is held out whole"
    )
    policies = ["drop", "raise"]
    explanation = "rows with a missing value (default: dropped and counted)"
    if can_classify:
        policies.append("marginalize")
        explanation += "; marginalize drops them too, but lets --classify use what a row has"
    group.add_argument("--missing", choices=policies, default="drop", help=explanation)


def add_model_flags(
    parser: ArgumentParser, models: Sequence[str], *, several: bool = False
) -> _ActionsContainer:
    """The model and the options that MASS has too. A command may add more to the group."""
    group = parser.add_argument_group("model")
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
    group.add_argument("--method", choices=("moment", "mle", "t", "mve"), help="default: moment")
    group.add_argument(
        "--pca",
        metavar="N",
        help="fit to N principal components, or a share of variance such as 0.95; "
        "cv, 5,10,20 or 1:30 chooses by validation",
    )
    group.add_argument(
        "--pca-scale", action="store_true", default=None, help="scale the predictors for the PCA"
    )
    group.add_argument("--tol", type=float, help="the cut-off for collinearity")
    group.add_argument("--nu", type=float, help="degrees of freedom of --method t (default: 5)")
    group.add_argument(
        "--seed", type=whole_number, help="for --method mve, tuning and resampling (default: 0)"
    )
    group.add_argument(
        "--cov-type",
        choices=("jackknife", "nonrobust"),
        help="standard errors (default: jackknife)",
    )
    group.add_argument(
        "--baseline",
        metavar="LABEL",
        help="the class that log-odds are against (default: the first)",
    )
    return group


def add_fitting_flags(group: _ActionsContainer) -> None:
    """The options of a fit that MASS does not have."""
    group.add_argument(
        "--shrinkage",
        metavar="S",
        help="from 0 to 1; auto for Ledoit and Wolf's; cv or 0.1,0.5 to tune",
    )
    group.add_argument("--pooling", type=float, help="from 0 (QDA) to 1 (LDA)")
    group.add_argument("--maxiter", type=whole_number, metavar="N", help="the logit's most steps")
    group.add_argument(
        "--max-updates", type=whole_number, metavar="N", help="the perceptron's most updates"
    )


def add_file_flags(parser: ArgumentParser) -> None:
    """How the file is laid out."""
    group = parser.add_argument_group("reading the file")
    group.add_argument(
        "--filetype",
        choices=("text", "excel", "parquet", "spss", "stata", "sas", "r"),
        help="default: by extension, else text",
    )
    group.add_argument(
        "--sheet", help="the Excel sheet, by name or by number from 1; or R's table, by name"
    )
    group.add_argument("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    group.add_argument("--sep", help="the delimiter: a character, tab or space (default: detected)")
    group.add_argument(
        "--quote",
        choices=("double", "none"),
        help="whether double quote marks enclose cells, or are ordinary text (default: double)",
    )
    group.add_argument(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="a point or a comma (default: detected)",
    )
    group.add_argument("--thousands", metavar="MARK", help="the mark that groups thousands")
    group.add_argument(
        "--skip", type=whole_number, metavar="N", help="lines above the header (default: detected)"
    )
    group.add_argument(
        "--no-header",
        action="store_true",
        default=None,
        help="the first row is data, and the columns are V1, V2, ...",
    )
    group.add_argument(
        "--transpose",
        action="store_true",
        default=None,
        help="each row is a variable, and each column a case",
    )
    add_list(
        group,
        "--na",
        "more marks or codes of a missing value, such as ? or -999; a saved model remembers them",
        "TEXT",
    )
    add_list(group, "--numeric", "columns that are measurements, though they look like codes")


def add_summary_flags(group: _ActionsContainer) -> None:
    """Where a summary goes, and in what form."""
    group.add_argument("--format", choices=FORMATS, help="default: by --out's extension, else text")
    group.add_argument(
        "--digits", type=whole_number, metavar="N", help="decimal places in the tables"
    )
    group.add_argument(
        "--out", metavar="FILE", help="write the summary here, not to standard output"
    )


def add_report_folder(group: _ActionsContainer) -> None:
    """Where a report on parity goes."""
    group.add_argument(
        "--out", metavar="DIR", required=True, help="for report.html, report.md and report.json"
    )
