"""The commands and their flags. Nothing slow is imported here."""

import argparse
import re
from typing import Any, NoReturn

from ldastats import __version__

MODELS = {
    "lda": "LDA",
    "qda": "QDA",
    "logit": "MultinomialLogit",
    "least-squares": "LeastSquaresClassifier",
    "perceptron": "Perceptron",
}
FIT_OPTIONS = (
    "method",
    "tol",
    "cov_type",
    "baseline",
    "shrinkage",
    "pooling",
    "nu",
    "seed",
    "maxiter",
    "max_updates",
)
FILE_OPTIONS = ("filetype", "sheet", "encoding", "sep", "decimal", "thousands", "skip", "na")
_EXAMPLES = {
    "fit": (
        "fit --example iris",
        "fit data.csv --response Class --predictors Area Extent --prior equal --save model.json",
        "fit survey.sav --formula 'JOB ~ OUTDOOR + log(SOCIAL)' --full --format latex --out "
        "tables.tex",
        "fit book.xlsx --sheet Data --response Type --exclude id --model qda --shrinkage 0.1",
    ),
    "predict": (
        "predict model.json new.csv --keep id --out scored.csv",
        "predict model.json - --threshold 0.2 < new.csv",
    ),
    "audit": (
        "audit data.csv --response Class --out audit/",
        "audit data.csv --formula 'y ~ x + f' --r-model fit.rds --out audit/",
    ),
    "parity": ("parity --out report/", "parity --out report/ --recorded"),
    "doctor": ("doctor",),
}
_HINTS = {
    "leave it out, or declare it categorical": (
        "leave it out with --exclude, or declare it with --categorical"
    ),
    "free text: leave it out.": "free text: leave it out with --exclude.",
    "Correct or empty those cells, or declare the column categorical.": (
        "Correct those cells, mark them missing with --na, set --decimal, --thousands or --skip, "
        "or declare the column with --categorical."
    ),
    "Correct or empty those cells.": "Correct those cells, or mark them missing with --na.",
    "fill it in, or leave it out.": "fill it in, or leave it out with --exclude.",
    "declare it categorical": "declare it with --categorical",
    "trusted=True": "--trusted",
    "freq_weights": "--weights",
}


def in_flags(message: str) -> str:
    """A library message, with its remedy spelt as flags."""
    for said, flagged in _HINTS.items():
        message = message.replace(said, flagged)
    options = "|".join((*FIT_OPTIONS, "missing", "dimen"))
    return re.sub(
        rf'\b({options})=("\w+"|\d+(?:\.\d+)?)',
        lambda m: f"--{m[1].replace('_', '-')} {m[2].strip(chr(34))}",
        message,
    )


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ldastats: error: {message}. See {self.prog} --help.\n")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _file_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add(
        "--filetype",
        choices=("text", "excel", "parquet", "spss", "stata", "sas"),
        help="default: by extension, else text",
    )
    add("--sheet", help="the Excel sheet, by name or by number from 1")
    add("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--sep", help="the delimiter: a character, tab or space (default: detected)")
    add(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="a point or a comma (default: detected)",
    )
    add("--thousands", metavar="MARK", help="the mark that groups thousands")
    add("--skip", type=_count, metavar="N", help="lines above the header (default: detected)")
    add(
        "--na",
        nargs="+",
        action="extend",
        metavar="TEXT",
        help="more marks of a missing value, such as ? or -999; a saved model remembers them",
    )


def _model_options(parser: argparse.ArgumentParser, models: tuple[str, ...]) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="delimited text, Excel, Parquet, SPSS, Stata or SAS; - is standard input",
    )
    source.add_argument("--example", metavar="NAME", help="iris, wine or breast_cancer")
    add = parser.add_argument_group("variables").add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}
    add("--response", metavar="COL", help="the column of classes")
    add("--predictors", **many, help="default: every other column")
    add("--exclude", **many, help="columns to leave out, such as ids")
    add("--formula", metavar="F", help="in place of --response: 'y ~ x1 + log(x2)'")
    add("--categorical", **many, help="columns whose values are levels")
    add(
        "--not-na",
        nargs="+",
        action="extend",
        metavar="TEXT",
        help="a label, such as NA, in the response or a --categorical column",
    )
    add("--weights", metavar="COL", help="frequency weights")
    add(
        "--missing",
        choices=("drop", "raise"),
        default="drop",
        help="rows with a missing value (default: dropped and counted)",
    )
    add = parser.add_argument_group("model").add_argument
    add("--model", choices=models, default="lda", help="default: lda")
    add(
        "--prior",
        nargs="+",
        metavar="P",
        help="equal, LABEL=P ..., or numbers in class order (default: class shares)",
    )
    add("--method", choices=("moment", "mle", "t", "mve"), help="default: moment")
    add("--tol", type=float, help="the cut-off for collinearity")
    add("--nu", type=float, help="degrees of freedom of --method t (default: 5)")
    add("--seed", type=_count, help="for --method mve and --kfold (default: 0)")
    add("--cov-type", choices=("nonrobust", "jackknife"), help="LDA's standard errors")
    add(
        "--baseline",
        metavar="LABEL",
        help="the class that log-odds are against (default: the first)",
    )
    if "logit" in models:
        add("--shrinkage", metavar="S", help="from 0 to 1, or auto")
        add("--pooling", type=float, help="from 0 (QDA) to 1 (LDA)")
        add("--maxiter", type=_count, metavar="N", help="the logit's most steps")
        add("--max-updates", type=_count, metavar="N", help="the perceptron's most updates")
        add(
            "--stepwise",
            choices=("forward", "backward", "both"),
            help="select LDA's predictors first, at p = 0.15",
        )
        add(
            "--chunk-rows",
            type=_count,
            metavar="N",
            help="stream N rows at a time; 0 never streams (default: text or Parquet over 200 MB)",
        )
    _file_options(parser)


def build_parser() -> argparse.ArgumentParser:
    def examples(lines: Any) -> str:
        return "examples:\n" + "".join(f"  ldastats {line}\n" for line in lines)

    parser = _Parser(
        prog="ldastats",
        description="Discriminant analysis, with proof that it agrees with R.",
        epilog=examples(lines[0] for lines in _EXAMPLES.values())
        + "\nexit status: 0 done or PASS, 1 FAIL, 2 bad input, 3 INCOMPLETE",
    )
    parser.add_argument("--version", action="version", version=f"ldastats {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, usage: str) -> argparse.ArgumentParser:
        usage, epilog = f"ldastats {name} {usage}", examples(_EXAMPLES[name])
        return commands.add_parser(
            name,
            help=about,
            description=f"{about[0].upper()}{about[1:]}.",
            usage=usage,
            epilog=epilog,
        )

    data = "(FILE | --example NAME) (--response COL | --formula F)"
    fit = command("fit", "fit a model and print its summary", f"{data} [options]")
    _model_options(fit, tuple(MODELS))
    add = fit.add_argument_group("output").add_argument
    add("--full", action="store_true", help="add the tables of SAS and SPSS")
    add("--kfold", type=_count, metavar="K", help="add stratified K-fold validation")
    add(
        "--format",
        choices=("text", "html", "latex", "csv", "json"),
        help="default: by --out's extension, else text",
    )
    add("--out", metavar="FILE", help="write the summary here, not to standard output")
    add("--save", metavar="MODEL", help="save the model, for ldastats predict")

    predict = command("predict", "score rows with a saved model", "MODEL FILE [options]")
    add = predict.add_argument
    add("saved", metavar="MODEL", help="from ldastats fit --save, or save() in Python")
    add("file", metavar="FILE", help="rows to score; - is standard input")
    add(
        "--which",
        choices=("posterior", "log_posterior", "class", "log_odds", "scores"),
        help="the columns beside the class (default: posterior, or scores)",
    )
    add(
        "--keep",
        nargs="+",
        action="extend",
        metavar="COL",
        help="input columns to copy, such as an id",
    )
    add("--prior", nargs="+", metavar="P", help="equal, LABEL=P ..., or numbers in class order")
    add("--dimen", type=_count, metavar="N", help="use the first N axes")
    add(
        "--method",
        choices=("plug-in", "predictive", "debiased", "bayes", "unbiased"),
        default="plug-in",
    )
    add(
        "--cost",
        nargs=3,
        action="append",
        metavar=("ACTUAL", "PREDICTED", "COST"),
        help="repeat for each error whose cost is not 1",
    )
    add("--threshold", type=float, metavar="P", help="choose the second class above this posterior")
    add("--abstain", type=float, metavar="P", help="give no class below this posterior")
    add("--trusted", action="store_true", help="let the model's formula run code of its own")
    add("--format", choices=("csv", "json"), default="csv", help="default: csv")
    add("--out", metavar="FILE", help="write here, not to standard output")
    _file_options(predict)

    audit = command(
        "audit", "fit a model and compare it with MASS in R", f"{data} --out DIR [options]"
    )
    _model_options(audit, ("lda", "qda"))
    add = audit.add_argument_group("audit").add_argument
    add("--out", metavar="DIR", required=True, help="for report.html, report.md and report.json")
    add(
        "--r-model", metavar="FIT.rds", help="compare with this saved model, from someone you trust"
    )
    add(
        "--contrasts",
        nargs="+",
        metavar="COL=NAME",
        help="the saved model's, such as f=contr.sum, if an error asks",
    )
    add("--no-rows", action="store_true", help="leave all row data out of the report")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="allowed to R (default: 600)")

    parity = command(
        "parity",
        "check this installation against MASS on the built-in cases",
        "--out DIR [--recorded]",
    )
    parity.add_argument(
        "--out", metavar="DIR", required=True, help="for report.html, report.md and report.json"
    )
    parity.add_argument(
        "--recorded", action="store_true", help="use R's recorded answers, so that no R is needed"
    )
    command("doctor", "check that R works from Python, and say how to mend it", "")
    return parser
