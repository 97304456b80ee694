"""The flags of `fit` that validate and resample the model, and the summaries that they add."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ldastats._progress import check_jobs
from ldastats.cli import flags, model_flags
from ldastats.exceptions import InputError

if TYPE_CHECKING:
    from ldastats._render.summary import Summary
    from ldastats.models.results import Results
    from ldastats.resampling.permutation import PermutationTest

_COUNTS = {
    "kfold": "add stratified N-fold validation, of whole groups if there are any",
    "repeats": "deal those folds N times, and show the spread",
    "permutations": "add a permutation test",
    "bootstrap": "add corrected measures and intervals, from N resamples",
}


def add_flags(parser: ArgumentParser) -> None:
    """The flags that ask for resampling."""
    group = parser.add_argument_group("validation")
    for name, purpose in _COUNTS.items():
        group.add_argument(flags.flag_of(name), type=flags.whole_number, metavar="N", help=purpose)
    group.add_argument(
        "--within", metavar="COL", help="permute only within these strata, such as sites"
    )
    group.add_argument(
        "--jobs", type=int, metavar="N", help="workers for any of those; -1 is one for each core"
    )
    group.add_argument(
        "--tuning-plot", metavar="FILE", help="draw what tuning tried: .png, .svg or .pdf"
    )


def first_asked(args: Namespace) -> str | None:
    """The first flag that resamples the rows, if any does. Each needs them all, and the seed."""
    asked = [flags.flag_of(name) for name in _COUNTS if getattr(args, name, None) is not None]
    return next(iter(asked + model_flags.tuned(args)), None)


def check_flags(args: Namespace) -> None:
    """Refuse a flag that would have no effect."""
    if args.jobs is not None and first_asked(args) is None:
        raise InputError(
            "--jobs shares the work of tuning, --kfold, --permutations or --bootstrap.",
            "Give one of them, or leave it out.",
        )
    if args.within is not None and args.permutations is None:
        raise InputError("--within is for a permutation test.", "Add --permutations 999.")
    if args.tuning_plot and not model_flags.tuned(args):
        raise InputError(
            "--tuning-plot draws the result of tuning, as with --pca cv.",
            "Tune some option, or leave it out.",
        )
    if args.tuning_plot:
        _picture_format(args.tuning_plot)


@contextmanager
def workers(jobs: int | None) -> Iterator[None]:
    """Within this block, tuning and resampling use so many workers."""
    if jobs is None:
        yield
        return
    import joblib

    check_jobs(jobs)
    with joblib.parallel_config(n_jobs=jobs):
        yield


def permutation_test(results: "Results", args: Namespace) -> "PermutationTest | None":
    """The test that was asked for, if any. The summary and the write-up share it."""
    if args.permutations is None:
        return None
    return results.permutation_test(args.permutations, seed=args.seed or 0, within=args.within)


def summaries(
    results: "Results", test: "PermutationTest | None", args: Namespace
) -> Iterator["Summary"]:
    """The summary of each kind of resampling that was asked for."""
    seed = args.seed or 0
    if args.kfold is not None or args.repeats is not None:
        given = {"folds": args.kfold, "repeats": args.repeats}
        counts = {name: count for name, count in given.items() if count is not None}
        yield results.kfold(**counts, seed=seed).summary()
    if test is not None:
        yield test.summary()
    if args.bootstrap is not None:
        yield results.bootstrap(args.bootstrap, seed=seed).summary()


def save_tuning_plot(results: "Results", path: str) -> None:
    """Draw what tuning tried, in the format of the file's extension."""
    from matplotlib.figure import Figure

    from ldastats import plots
    from ldastats._io.writing import replacing

    figure = Figure((7, 4.8), layout="constrained")
    plots.tuning(results, ax=figure.subplots())
    with replacing(path) as scratch:
        figure.savefig(scratch, format=_picture_format(path), dpi=200)


def _picture_format(path: str) -> str:
    """The kind of picture that a file's name promises."""
    extension = path.rpartition(".")[2].lower()
    if extension not in ("png", "svg", "pdf"):
        raise InputError(f"A plot cannot be written as {path}.", "End it in .png, .svg or .pdf.")
    return extension
