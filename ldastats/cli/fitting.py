"""From the flags of `fit` and `audit` to a fitted model."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import NamedTuple

import pandas as pd

from ldastats import _registry, datasets
from ldastats._data import constructors
from ldastats._data.alignment import Given
from ldastats._data.assembly import CONSTANT_NAMES
from ldastats._data.columns import check_columns
from ldastats._data.formula import Plan
from ldastats._data.intake import MissingPolicy, missing_policy
from ldastats._data.sample import Source
from ldastats._data.schema import Schema
from ldastats._io.ahead import one_ahead
from ldastats._io.files.data_file import DataFile
from ldastats._io.files.table import FileTable
from ldastats._io.files.typing_rules import header_of_data, types_for_fitting
from ldastats._messages import listing, warn
from ldastats._progress import each_with_progress
from ldastats.cli import model_flags, resampling, selection, variables
from ldastats.cli.flags import flag_of, parse_prior
from ldastats.cli.held_out import HeldOutRows, read_test_file
from ldastats.cli.input_file import FILE_OPTIONS, open_file
from ldastats.cli.scoring import Unlabelled
from ldastats.cli.variables import plan_of, roles_of
from ldastats.cli.wording import as_flag
from ldastats.exceptions import DataWarning, InputError, Note
from ldastats.fitting.estimator import Estimator
from ldastats.fitting.tuning import Tuning, planned
from ldastats.models.model import Classifier
from ldastats.models.results import Results
from ldastats.models.selection import Stepwise
from ldastats.writeup.assessment import HeldOut


@dataclass(frozen=True)
class Fit:
    """The results, and any stepwise selection, rows with no class and held-out rows."""

    results: Results
    selection: Stepwise | None
    unlabelled: Unlabelled | None
    held_out: HeldOut | None


class _Data(NamedTuple):
    """The training rows, and those that were set aside."""

    schema: Schema
    source: Source
    unlabelled: Unlabelled | None = None
    held_out: HeldOut | None = None


def fit_model(args: Namespace, *, sets_aside_unlabelled: bool = False) -> Fit:
    """Read the data and fit the model that the flags describe."""
    model_class = _model_class(args.model)
    prior = parse_prior(args.prior)
    options, refused = _fit_options(args, args.model)
    if refused:
        raise _does_not_apply(refused[0], [args.model])
    rule = selection.options(args)
    schema, source, unlabelled, held_out = _read(args, model_class, sets_aside_unlabelled)
    model = model_class.from_training(model_class.training_of(schema, source, prior))
    if not args.stepwise:
        return Fit(model.fit(**options), None, unlabelled, held_out)
    stepwise = model.stepwise(args.stepwise, **rule)
    return Fit(stepwise.model.fit(**options), stepwise, unlabelled, held_out)


def fit_models(args: Namespace) -> tuple[dict[str, Results], list[Note]]:
    """Read the data once, and fit each of --models. The notes say why any is left out."""
    model_classes = {name: _model_class(name) for name in args.models}
    prior = parse_prior(args.prior)
    options, notes = _options_of_each(args)
    first = Namespace(**vars(args), model=args.models[0])
    schema, source, *_ = _read(first, model_classes[first.model], sets_aside_unlabelled=False)
    fits = {}
    failures = {}
    for name, model_class in model_classes.items():
        try:
            model = model_class.from_training(model_class.training_of(schema, source, prior))
            fits[name] = model.fit(**options[name])
        except InputError as error:
            failures[name] = error
    if not fits:
        raise failures[first.model]
    notes += [
        warn(DataWarning, (f"{name} is left out. ", *error.note.problem_parts))
        for name, error in failures.items()
    ]
    return fits, notes


def _model_class(name: str) -> type[Classifier]:
    """The model that has this name on the command line."""
    return _registry.commands()[name].model_type


def _options_of_each(args: Namespace) -> tuple[dict[str, dict[str, object]], list[Note]]:
    """The arguments of each of --models. A note names those that do not take a flag."""
    options = {}
    without: dict[str, list[str]] = {}
    for model in args.models:
        options[model], refused = _fit_options(args, model)
        for name in refused:
            without.setdefault(name, []).append(model)
    notes = []
    for name, models in without.items():
        if set(models) == set(options):
            raise _does_not_apply(name, models)
        users = [model for model in options if model not in models]
        notes.append(Note(f"{flag_of(name)} applies only to {listing(users)}."))
    return options, notes


def _does_not_apply(option: str, models: Sequence[str]) -> InputError:
    """The error for a flag that would have no effect."""
    return InputError(
        f"{flag_of(option)} does not apply to --model {' '.join(models)}.", "Leave it out."
    )


def _fit_options(args: Namespace, model: str) -> tuple[dict[str, object], list[str]]:
    """The arguments of the model's `fit`, and the options given that it does not take."""
    model_class = _model_class(model)
    declared = model_flags.options_of(model)
    words = model_flags.given(args)
    refused = [name for name in words if name not in declared]
    options = {
        name: model_flags.value_of(word, declared[name])
        for name, word in words.items()
        if name in declared
    }
    if args.seed is not None:
        estimator, tuning = _planned(model, options)
        if tuning is not None or estimator.draws_at_random:
            options["seed"] = args.seed
        elif not resampling.first_asked(args) and "models" not in args:
            refused.append("seed")
    if args.stepwise and not hasattr(model_class, "stepwise"):
        refused.append("stepwise")
    return options, refused


def _planned(model: str, options: dict[str, object]) -> tuple[Estimator, Tuning | None]:
    """What the options will make, as far as that is known before the classes are."""
    declared = model_flags.options_of(model)
    # An option whose flag takes another type than it holds, as a class's label, needs the data.
    known = {
        name: value
        for name, value in options.items()
        if name in declared
        and (declared[name].flag is not str or isinstance(declared[name].default, str))
    }
    return planned(_model_class(model).estimator_type, known)


def _read(args: Namespace, model_class: type[Classifier], sets_aside_unlabelled: bool) -> _Data:
    if args.example:
        return _read_example(args, model_class)
    return _read_file(args, model_class, sets_aside_unlabelled)


def _read_example(args: Namespace, model_class: type[Classifier]) -> _Data:
    """The rows of a built-in data set."""
    for name in (*FILE_OPTIONS, "na", "not_na", "no_weights", "test", "test_rows"):
        if getattr(args, name, None) is not None:
            raise InputError(f"{flag_of(name)} is for a file, not for --example.", "Leave it out.")
    frame = datasets.load(args.example)
    columns = list(frame.columns)
    check = partial(check_columns, present=columns)
    plan = plan_of(args, columns, check, default_response=datasets.RESPONSES[args.example])
    frame = frame.astype(dict.fromkeys(args.categorical or (), "category"))
    return _Data(*_read_frame(args, model_class, frame, plan))


def _read_frame(
    args: Namespace, model_class: type[Classifier], frame: pd.DataFrame, plan: Plan
) -> tuple[Schema, Source]:
    """Rows in memory, checked and encoded."""
    given = Given(None, frame, args.weights, args.groups)
    statistics = model_class.estimator_type.statistics
    return constructors.from_columns(
        given, _missing_policy(args), statistics, plan, check_totals=not args.no_check_totals
    )


def _read_file(
    args: Namespace, model_class: type[Classifier], sets_aside_unlabelled: bool
) -> _Data:
    """The rows of a file, whose columns get their types before the model sees any row."""
    file = open_file(args)
    table = file.table
    file.part_rows = _part_rows(args, model_class, file)
    args = _with_stored_weights(args, table)
    plan = plan_of(args, table.names, file.check_columns, table.set_aside)
    training = types_for_fitting(
        file,
        roles_of(args, plan),
        args.na or (),
        args.not_na or (),
        expects_unlabelled=sets_aside_unlabelled,
        keeps_gaps=args.missing == "mean",
    )
    notes = []
    surveys = training.survey.columns
    index = [name for name in table.set_aside if name not in surveys]
    if index and file.source.kind == "parquet":  # a text file notes its own row names
        notes.append(Note(f"The file's index, {listing(index)}, was taken as row names."))
    constants = [name for name in CONSTANT_NAMES if name in surveys and surveys[name].is_all_ones]
    if constants:
        plan = plan_of(args, table.names, file.check_columns, table.set_aside, constants=constants)
        notes.append(
            Note(f"Column {listing(constants)} is all ones, and stands for the intercept.")
        )
    assert plan.response is not None
    if not table.is_typed and not args.no_header:
        header_of_data(plan.response.inputs, training.survey)
    unlabelled = None
    if sets_aside_unlabelled:
        unlabelled = Unlabelled(file, {name: training.types[name] for name in plan.response.inputs})
        notes.append(unlabelled.note())

    def frames() -> Iterator[pd.DataFrame]:
        for frame in file.parts(training.types, check_all=args.missing == "mean"):
            yield frame if unlabelled is None else frame[~unlabelled.among(frame)]

    held_out = None
    if file.part_rows is None:
        (frame,) = frames()
        if (rows := HeldOutRows.of(args)) is not None:
            frame, held_out = rows.split(frame)
        schema, source = _read_frame(args, model_class, frame, plan)
    else:
        passes = count(2)  # the survey was the first

        def parts() -> Iterator[tuple[None, pd.DataFrame, str | None]]:
            title = f"Rows in pass {next(passes)} over the file"
            for frame in each_with_progress(one_ahead(frames()), title, len):
                yield None, frame, args.weights

        missing = _missing_policy(args)
        statistics = model_class.estimator_type.statistics
        schema, source = constructors.from_rereadable(
            parts, missing, statistics, plan, check_totals=not args.no_check_totals
        )
    notes += variables.lone_rows(pd.Series(schema.counts, schema.class_index))
    all_notes = (*schema.notes, *notes, *table.notes)
    schema = replace(schema, reading=training.reading, notes=all_notes)
    if getattr(args, "test", None) is not None:
        held_out = read_test_file(args, schema, frame)
    test = None if held_out is None else (None, held_out, args.weights)
    return _Data(schema, source, unlabelled, test)


def _with_stored_weights(args: Namespace, table: FileTable) -> Namespace:
    """The flags, with the file's own weights unless they say otherwise."""
    if args.weights and args.no_weights:
        raise InputError("--weights and --no-weights contradict each other.", "Leave one out.")
    if table.weights is None:
        return args
    table.set_aside.append(table.weights)
    stored = f"the file's WEIGHT BY {table.weights}"
    if args.no_weights or args.weights not in (None, table.weights):
        table.note(Note(f"Did not use {stored}."))
        return args
    table.note(Note(f"The rows are weighted, as {stored} says.", "--no-weights ignores that."))
    return Namespace(**vars(args) | {"weights": table.weights})


def _missing_policy(args: Namespace) -> MissingPolicy:
    """What becomes of a training row with a gap. Only a row to be classified is marginalized."""
    return missing_policy("drop" if args.missing == "marginalize" else args.missing)


def _part_rows(args: Namespace, model_class: type[Classifier], file: DataFile) -> int | None:
    """How many rows to read at a time, or None for all at once."""
    obstacle = _obstacle_to_streaming(args, model_class, file)
    if args.chunk_rows is None:
        return None if obstacle else file.usual_part_rows
    if args.chunk_rows and obstacle:
        raise InputError(f"{obstacle} needs every row at once.", "Leave out --chunk-rows.")
    return args.chunk_rows or None


def _obstacle_to_streaming(
    args: Namespace, model_class: type[Classifier], file: DataFile
) -> str | None:
    """What needs every row at once, if anything does."""
    if model_class.estimator_type.statistics is None:
        return f"--model {args.model}"
    estimator, _ = _planned(args.model, _fit_options(args, args.model)[0])
    if estimator.needs_memory is not None:
        return as_flag(estimator.needs_memory)
    for name in ("groups", "test", "test_rows", "positive", "threshold", "cost", "abstain"):
        if getattr(args, name, None) is not None:
            return flag_of(name)
    if resampling.first_asked(args):
        return resampling.first_asked(args)
    if args.missing == "mean":
        return "--missing mean"
    if args.transpose:
        return "--transpose"
    if not file.table.can_stream:
        return "A file that is neither text nor Parquet"
    return None
