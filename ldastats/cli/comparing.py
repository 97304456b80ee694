"""From the flags of `compare` to its summary."""

from argparse import Namespace
from typing import get_args

from ldastats._checks import check_choice
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.cli.fitting import fit_models
from ldastats.fitting.folds import USUAL_FOLDS, fold_count
from ldastats.inference.measures import Measure
from ldastats.models import compare
from ldastats.resampling.repeated_folds import title_of


def comparison(args: Namespace) -> Summary:
    """A table of the models for each measure, with the notes of every fit."""
    measures = list(dict.fromkeys(args.measure or ["error"]))
    for measure in measures:
        check_choice("measure", measure, get_args(Measure))
    if args.kfold is None:
        args.kfold = USUAL_FOLDS
    fits, left_out = fit_models(args)
    tables = []
    for measure in measures:
        values = compare(
            fits, folds=args.kfold, seed=args.seed or 0, measure=measure, positive=args.positive
        )
        title = f"Comparison by {values.columns.name}"
        notes = tuple(values.attrs.get("notes", ()))
        tables.append(Table(title, values, dict.fromkeys(values.columns, ".4f"), notes=notes))

    records = {name: fit.fit_record for name, fit in fits.items()}
    first = next(iter(records.values()))
    folds = fold_count(first.training.source.sample("Validation"), args.kfold)
    facts = {"No. Observations": first.schema.nobs, "Validation": title_of(first, folds)}
    of_fits = [
        note.after(f"{name}:") for name, record in records.items() for note in record.fit_notes
    ]
    return Summary(
        "Comparison of Models", facts, tables, [*first.schema.notes, *left_out, *of_fits]
    )
