"""The flags of `fit` that judge the rule in use, and write the analysis up."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ldastats.cli import flags
from ldastats.exceptions import InputError

if TYPE_CHECKING:
    from ldastats.cli.fitting import Fit
    from ldastats.resampling.permutation import PermutationTest


def add_flags(parser: ArgumentParser) -> None:
    """The flags for held-out rows, a rule and a write-up."""
    group = parser.add_argument_group("held-out rows, and the rule in use")
    test = group.add_mutually_exclusive_group()
    test.add_argument("--test", metavar="FILE", help="rows of known class to test the model on")
    test.add_argument(
        "--test-rows", metavar="COL=VALUE", help="hold these rows out of the fit, and test on them"
    )
    group.add_argument(
        "--positive", metavar="CLASS", help="the event: adds its measures, ROC points and cutoff"
    )
    flags.add_rule_flags(group)
    group = parser.add_argument_group("write-up")
    group.add_argument(
        "--report", metavar="FILE", help="write the analysis up in APA's style: .docx or .html"
    )
    group.add_argument(
        "--case-report", metavar="OUT", help="report on each row that has no class: .docx or .html"
    )
    group.add_argument("--title", help="the title of either")


def check_flags(args: Namespace) -> None:
    """Refuse a file of another kind before the fit, and a flag that would have no effect."""
    from ldastats import writeup

    documents = [path for path in (args.report, args.case_report) if path is not None]
    for path in documents:
        writeup.check_path(path)
    if args.title is not None and not documents:
        raise InputError("--title is for a write-up.", "Add --report, or leave it out.")
    for name in ("abstain", "min_typicality"):
        if documents and getattr(args, name) is not None:
            raise InputError(
                f"A write-up gives every row a class, and {flags.flag_of(name)} does not.",
                "Run the command once for each.",
            )


def write(fit: "Fit", test: "PermutationTest | None", args: Namespace) -> None:
    """Write the files that --report and --case-report name."""
    from ldastats.cli.scoring import cases_in_file
    from ldastats.writeup.cases import MOST_CASES

    results = fit.results
    threshold, costs = flags.threshold_of(args), flags.parse_costs(args.cost)
    cases = None
    if fit.unlabelled is not None and (args.report or args.case_report):
        cases = cases_in_file(results, fit.unlabelled, args.keep or ())
    shared = {"title": args.title, "digits": args.digits, "threshold": threshold, "costs": costs}
    if args.case_report is not None:
        assert cases is not None
        results.case_report(cases, args.case_report, **shared)
    if args.report is None:
        return
    if cases is not None and args.missing != "marginalize" and args.case_report is None:
        cases = cases.dropna()  # as --classify gives those no class
    results.report(
        args.report,
        positive=args.positive,
        permutation=test,
        test=fit.held_out,
        cases=cases if cases is not None and 0 < len(cases) <= MOST_CASES else None,
        **shared,
    )
