"""`ldastats fit`."""

from argparse import ArgumentParser, Namespace

from ldastats import _registry
from ldastats.cli import flags, output, resampling, selection
from ldastats.cli.commands import Command
from ldastats.cli.console import progress_line, show_progress
from ldastats.cli.wording import as_flag

_FORMATS = ("text", "html", "latex", "csv", "json")
_HTML_HEAD = '<!DOCTYPE html>\n<meta charset="utf-8">\n'


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `fit`."""
    flags.add_data_flags(parser)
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
    flags.add_file_flags(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--full", action="store_true", help="add the tables of SAS and SPSS")
    group.add_argument(
        "--format", choices=_FORMATS, help="default: by --out's extension, else text"
    )
    group.add_argument(
        "--out", metavar="FILE", help="write the summary here, not to standard output"
    )
    group.add_argument("--save", metavar="MODEL", help="save the model, for ldastats predict")


def run(args: Namespace) -> int:
    """Fit the model, save it if asked, and write its summary."""
    from ldastats.cli.fitting import fit_model

    summary_format = output.choose_format(args.format, args.out, _FORMATS)
    output.refuse_overwriting([args.file], [args.out, args.save, args.tuning_plot])
    resampling.check_flags(args)
    with progress_line(), resampling.workers(args.jobs):
        fit = fit_model(args)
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
    summary = summary.worded(as_flag)
    text = getattr(summary, f"as_{summary_format}")().rstrip("\n")
    if summary_format == "html":
        text = _HTML_HEAD + text
    with output.opened(args.out) as file:
        print(text, file=file)
    return 0


COMMAND = Command(
    purpose="fit a model and print its summary",
    usage=f"{flags.DATA_USAGE} [options]",
    examples=(
        "fit --example iris",
        "fit data.csv --response Class --predictors Area Extent --prior equal --save model.json",
        'fit survey.sav --formula "JOB ~ OUTDOOR + log(SOCIAL)" --full --out tables.tex',
        "fit spectra.csv --response oil --groups sample --pca cv --permutations 999",
        "fit book.xlsx --sheet Data --response Type --exclude id --model qda --shrinkage 0.1",
    ),
    add_flags=add_flags,
    run=run,
)
