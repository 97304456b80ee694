"""The flags of `fit` that select predictors."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import flags
from ldastats.exceptions import InputError

_OPTIONS = ("enter", "stay", "f_enter", "f_remove", "include", "max_steps", "whole_factors")


def add_flags(parser: ArgumentParser) -> None:
    """The flags of stepwise selection."""
    group = parser.add_argument_group("stepwise selection, for LDA")
    group.add_argument(
        "--stepwise", choices=("forward", "backward", "both"), help="select the predictors first"
    )
    group.add_argument("--enter", type=float, metavar="P", help="p-value to enter (default: 0.15)")
    group.add_argument("--stay", type=float, metavar="P", help="p-value to stay (default: 0.15)")
    group.add_argument("--f-enter", type=float, metavar="F", help="select by F: SPSS has 3.84")
    group.add_argument("--f-remove", type=float, metavar="F", help="select by F: SPSS has 2.71")
    flags.add_list(group, "--include", "predictors or factors that are always in")
    group.add_argument(
        "--max-steps", type=flags.whole_number, metavar="N", help="stop after N steps"
    )
    group.add_argument(
        "--whole-factors",
        action="store_true",
        default=None,
        help="a factor's dummies enter and leave together",
    )


def options(args: Namespace) -> dict[str, object]:
    """The arguments of `stepwise`, but for its direction."""
    given = {name: value for name in _OPTIONS if (value := vars(args).get(name)) is not None}
    if given and not args.stepwise:
        raise InputError(
            f"{flags.flag_of(next(iter(given)))} is for stepwise selection.",
            "Add --stepwise both, or leave it out.",
        )
    return given
