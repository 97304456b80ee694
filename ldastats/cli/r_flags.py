"""The flags that describe a saved R model, and how Python's side corresponds to it."""

from argparse import ArgumentParser, Namespace, _ActionsContainer

from ldastats.cli import flags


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
    group.add_argument(
        "--timeout", type=float, default=600, metavar="SECONDS", help="allowed to R (default: 600)"
    )
    flags.add_rule_flags(parser.add_argument_group("the production rule"))


def labels(args: Namespace) -> dict[str, str]:
    """R's class for each of our labels. One of R's may be blank, as in `--labels none=`."""
    words = args.labels or []
    blank = [word for word in words if word.endswith("=")]
    pairs = flags.parse_pairs([word for word in words if word not in blank], "--labels")
    return pairs | {word.removesuffix("="): "" for word in blank}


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
        "timeout": args.timeout,
    }
