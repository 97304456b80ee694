"""`ldastats fit`."""

from argparse import ArgumentParser, Namespace

from ldastats import _registry
from ldastats._render.formats import BINARY_FORMATS, FORMATS
from ldastats.cli import classify, flags, output, resampling, selection
from ldastats.cli.commands import Command
from ldastats.cli.console import progress_line, show_progress
from ldastats.cli.wording import as_flag
from ldastats.exceptions import InputError


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `fit`."""
    flags.add_data_flags(parser, can_classify=True)
    group = flags.add_model_flags(parser, tuple(_registry.commands()))
    group.add_argument(
        "--shrinkage",
        metavar="S",
        help="from 0 to 1; auto for Ledoit and Wolf's; cv or 0.1,0.5 to tune",
    )
    group.add_argument("--pooling", type=float, help="from 0 (QDA) to 1 (LDA)")
    group.add_argument(
        "--maxiter", type=flags.whole_number, metavar="N", help="the logit's most steps"
    )
    group.add_argument(
        "--max-updates", type=flags.whole_number, metavar="N", help="the perceptron's most updates"
    )
    group.add_argument(
        "--chunk-rows",
        type=flags.whole_number,
        metavar="N",
        help="stream N rows at a time; 0 never streams (default: text or Parquet over 200 MB)",
    )
    selection.add_flags(parser)
    resampling.add_flags(parser)
    classify.add_flags(parser)
    flags.add_file_flags(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--full", action="store_true", help="add the tables of SAS and SPSS")
    group.add_argument("--format", choices=FORMATS, help="default: by --out's extension, else text")
    group.add_argument(
        "--digits", type=flags.whole_number, metavar="N", help="decimal places in the tables"
    )
    group.add_argument(
        "--out", metavar="FILE", help="write the summary here, not to standard output"
    )
    group.add_argument("--save", metavar="MODEL", help="save the model, for ldastats predict")


def run(args: Namespace) -> int:
    """Fit the model, save it if asked, and write its summary."""
    from ldastats._render import files
    from ldastats.cli.fitting import fit_model

    summary_format = output.choose_format(args.format, args.out, FORMATS)
    if summary_format in BINARY_FORMATS and args.out in (None, "-"):
        raise InputError(f"--format {summary_format} needs a file.", "Name one with --out.")
    output.refuse_overwriting([args.file], [args.out, args.save, args.tuning_plot, args.classify])
    classify.check_flags(args)
    resampling.check_flags(args)
    with progress_line(), resampling.workers(args.jobs):
        fit = fit_model(args, sets_aside_unlabelled=args.classify is not None)
        if fit.unlabelled is not None:
            classify.write(fit.results, fit.unlabelled, args)
            output.refuse_overwriting([args.classify], [args.out, args.save])
        show_progress("Summarising")
        summary = fit.results.summary(full=args.full)
        if fit.selection is not None:
            summary = summary.combined_with(fit.selection.summary())
        summary = summary.combined_with(*resampling.summaries(fit.results, args))
        if args.tuning_plot:
            resampling.save_tuning_plot(fit.results, args.tuning_plot)
        if args.save:
            fit.results.save(args.save)
            # Only now can a disk that ignores case show that two new names are one file.
            output.refuse_overwriting([args.save], [args.out])
    page = summary.worded(as_flag).page.rounded(args.digits)
    if summary_format in BINARY_FORMATS:
        files.write(page, args.out, summary_format)
    else:
        text = files.file_text(page, summary_format)
        with output.opened(args.out) as file:
            file.write(text)
    return 0


COMMAND = Command(
    purpose="fit a model and print its summary",
    usage=f"{flags.DATA_USAGE} [options]",
    examples=(
        "fit --example iris",
        "fit data.csv --response Class --predictors Area Extent --prior equal --save model.json",
        'fit survey.sav --formula "JOB ~ OUTDOOR + log(SOCIAL)" --full --out tables.tex',
        "fit spectra.csv --response oil --groups sample --pca cv --permutations 999",
        "fit skulls.csv --response sex --exclude id --classify unknown.csv --keep id",
        "fit book.xlsx --sheet Data --response Type --exclude id --model qda --shrinkage 0.1",
    ),
    add_flags=add_flags,
    run=run,
)
