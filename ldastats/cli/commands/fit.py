"""`ldastats fit`."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import classify, flags, model_flags, output, resampling, selection, writeup
from ldastats.cli.commands import Command
from ldastats.exceptions import InputError


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `fit`."""
    flags.add_data_flags(parser, can_classify=True)
    selection.add_flags(parser)
    resampling.add_flags(parser)
    classify.add_flags(parser)
    flags.add_file_flags(parser).add_argument(
        "--chunk-rows",
        type=flags.whole_number,
        metavar="N",
        help="stream N rows at a time; 0 never streams (default: text or Parquet over 200 MB)",
    )
    group = parser.add_argument_group("output")
    group.add_argument("--full", action="store_true", help="add the tables of SAS and SPSS")
    flags.add_summary_flags(group)
    group.add_argument("--save", metavar="MODEL", help="save the model, for ldastats predict")
    group.add_argument(
        "--include-rows",
        action="store_true",
        help="save even a model from which a row could be read back",
    )
    writeup.add_flags(parser)
    model_flags.add_flags(parser)


def run(args: Namespace) -> int:
    """Fit the model, save it if asked, and write its summary."""
    from ldastats.cli import judging
    from ldastats.cli.fitting import fit_model
    from ldastats.fitting.files import refuse_shown_row

    summary_format = output.summary_format(args.format, args.out)
    outputs = [args.out, args.save, args.report, args.case_report, args.tuning_plot, args.classify]
    output.refuse_overwriting([args.file, args.test], outputs)
    if args.include_rows and not args.save:
        raise InputError("--include-rows applies only with --save.", "Leave it out.")
    classify.check_flags(args)
    resampling.check_flags(args)
    writeup.check_flags(args)
    with resampling.workers(args.jobs):
        fit = fit_model(args, sets_aside_unlabelled=bool(args.classify or args.case_report))
        judged = judging.summary(fit, args)  # which refuses bad rows before any file is written
        if fit.unlabelled is not None and args.classify:
            classify.write(fit.results, fit.unlabelled, args)
            output.refuse_overwriting([args.classify], [args.out, args.save])
        summary = fit.results.summary(full=args.full)
        if args.save and not args.include_rows:  # before any slow resampling
            refuse_shown_row(fit.results.fit_record)
        if fit.selection is not None:
            summary = summary.combined_with(fit.selection.summary(full=args.full))
        test = resampling.permutation_test(fit.results, args)
        summary = summary.combined_with(judged, *resampling.summaries(fit.results, test, args))
        writeup.write(fit, test, args)
        output.refuse_overwriting([args.report, args.case_report], [args.save, args.out])
        if args.tuning_plot:
            resampling.save_tuning_plot(fit.results, args.tuning_plot)
        if args.save:
            fit.results.save(args.save, include_rows=args.include_rows)
            # Only now can a disk that ignores case show that two new names are one file.
            output.refuse_overwriting([args.save], [args.out])
    output.write_summary(summary, args.out, summary_format, args.digits)
    return 0


COMMAND = Command(
    purpose="fit a model and print its summary",
    usage=f"{flags.DATA_USAGE} [options]",
    examples=(
        "fit --example iris",
        "fit data.csv --response Class --predictors Area Extent --prior equal --save model.json",
        'fit survey.sav --formula "JOB ~ OUTDOOR + log(SOCIAL)" --full --out tables.tex',
        "fit survey.csv --response job --permutations 999 --report study.docx",
        "fit loans.csv --response status --test-rows part=test --cost bad good 5 --report a.docx",
        "fit spectra.csv --response oil --groups sample --pca cv --permutations 999",
        "fit skulls.csv --response sex --exclude id --classify unknown.csv --keep id",
        "fit book.xlsx --sheet Data --response Type --exclude id --model qda --shrinkage 0.1",
    ),
    add_flags=add_flags,
    run=run,
)
