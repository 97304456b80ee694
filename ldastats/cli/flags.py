"""The flags that several commands share, and the values that their words stand for."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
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


def threshold_of(args: Namespace) -> float | dict[str, float] | None:
    """--threshold, for the class that --positive names if it names none itself."""
    threshold = parse_threshold(args.threshold)
    is_bare = isinstance(threshold, float) and args.positive is not None
    return {args.positive: float(args.threshold)} if is_bare else threshold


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


def add_query_flags(group: _ActionsContainer, usual_dialect: str, usual_table: str) -> None:
    """The database that a query is for, and the table that it reads."""
    dialects = ("sqlite", "duckdb", "postgres")
    group.add_argument("--dialect", choices=dialects, help=f"the database ({usual_dialect})")
    group.add_argument("--table", metavar="NAME", help=f"what the query reads ({usual_table})")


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
    policies = ["drop", "raise", "mean"]
    explanation = "rows with a missing value (default: dropped and counted); mean fills the gaps"
    if can_classify:
        policies.append("marginalize")
        explanation += "; marginalize drops them too, but lets --classify use what a row has"
    group.add_argument("--missing", choices=policies, default="drop", help=explanation)


def add_file_flags(parser: ArgumentParser) -> _ActionsContainer:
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
    return group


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
