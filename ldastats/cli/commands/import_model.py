"""`ldastats import`."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import flags, output, r_flags
from ldastats.cli.commands import Command


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `import`."""
    parser.add_argument("r_model", metavar="FIT.rds", help="an .rds or .RData file")
    parser.add_argument(
        "--save", metavar="MODEL", required=True, help="the file to write, for ldastats predict"
    )
    parser.add_argument(
        "--include-rows",
        action="store_true",
        help="save it even if a training row could be read back from its class means",
    )
    r_flags.add_object_flags(parser)


def run(args: Namespace) -> int:
    """Read the R model, and save it as one of ours."""
    from ldastats._io.files.cells import NumberStyle, exact_values
    from ldastats._messages import listing
    from ldastats.parity import read_r_model

    output.refuse_overwriting([args.r_model], [args.save])
    labels = r_flags.labels(args)
    # As in a file's column of classes, 0 and 1 are numbers, and 01 is text.
    values = exact_values(labels, NumberStyle()) or {}
    results = read_r_model(
        args.r_model,
        r_object=args.r_object,
        labels={values.get(ours, ours): theirs for ours, theirs in labels.items()} or None,
        rename=flags.parse_pairs(args.rename, "--rename"),
        contrasts=flags.parse_pairs(args.contrasts, "--contrasts"),
        trusted=args.trusted,
    )
    results.save(args.save, include_rows=args.include_rows)
    inputs = results.fit_record.schema.design.inputs
    print(f"Saved {args.save}. It takes {listing(inputs)}, and gives {listing(results.classes)}.")
    return 0


COMMAND = Command(
    purpose="save a model from R as one that needs no R",
    usage="FIT.rds --save MODEL [options]",
    examples=(
        "import fit.rds --save model.json",
        "import models.RData --r-object final --labels 0=No 1=Yes --save model.json",
    ),
    add_flags=add_flags,
    run=run,
)
