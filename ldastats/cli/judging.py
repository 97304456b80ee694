"""The tables that `fit` adds for held-out rows, an event and a rule in use."""

from argparse import Namespace
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import pandas as pd

from ldastats._messages import collected_warnings
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.cli import flags
from ldastats.cli.fitting import Fit
from ldastats.fitting.prediction import evaluate
from ldastats.inference import measures
from ldastats.inference.confusion import OPTIMISTIC
from ldastats.inference.evaluation import Evaluation
from ldastats.resampling.usual import usual_validation
from ldastats.writeup.assessment import RuleInUse, chooser_of, held_out_rows


def summary(fit: Fit, args: Namespace) -> Summary:
    """The measures of any held-out rows, and the validated ones if there is an event or a rule."""
    record = fit.results.fit_record
    rule = RuleInUse.of(record, flags.threshold_of(args), flags.parse_costs(args.cost), None)
    has_rule = bool(rule) or args.abstain is not None
    validation = usual_validation(record) if has_rule or args.positive is not None else None
    held_out = None
    if fit.held_out is not None:
        held_out = evaluate(record, held_out_rows(record, fit.held_out))
    chooser = chooser_of(record, rule, validation, held_out)
    tables: list[Table] = []
    for evaluation, rows in ((validation, "training"), (held_out, "held-out")):
        if evaluation is None:
            continue
        judged = copy(evaluation)
        if chooser == rows:
            judged.notes = (*judged.notes, OPTIMISTIC)
        with collected_warnings():  # the tables have them as notes
            counts, estimates = _decisions(judged, rule, args)
        tables += [counts] * (has_rule or evaluation is held_out) + [estimates]
    if validation is not None and args.positive is not None:
        tables.append(_roc_points(held_out or validation, args.positive))
        if len(record.schema.classes) == 2 and record.capabilities.scoring.has_posteriors:
            tables.append(_cutoff(validation, rule, args.positive))
    return Summary("The Rule in Use", {}, tables, [])


def _decisions(evaluation: Evaluation, rule: RuleInUse, args: Namespace) -> Iterator[Table]:
    """The counts, and the measures."""
    positive = args.positive
    if positive is None and rule.event is not None:
        positive = evaluation.classes.tolist()[rule.event]
    options = {"threshold": rule.threshold, "costs": rule.costs, "abstain": args.abstain}
    confusion = evaluation.confusion(**options)
    counts = confusion.as_table()
    if confusion.rule:
        cost = "" if rule.costs is None else f" The mean cost is {confusion.mean_cost:.4g}."
        counts = replace(counts, title=f"{counts.title} by the rule", caption=counts.caption + cost)
    yield counts
    yield measures.as_table(evaluation.title, evaluation.measures(positive, **options))


def _roc_points(evaluation: Evaluation, positive: str) -> Table:
    """The corners of the curve. The points between them lie on its straight pieces."""
    curve = evaluation.roc(positive)
    steps = curve[["fpr", "tpr"]].diff().ne(0)
    is_corner = steps.ne(steps.shift(-1)).any(axis=1) | steps.all(axis=1)
    points = pd.DataFrame({"sensitivity": curve["tpr"], "specificity": 1 - curve["fpr"]})
    points = points.set_index(curve["threshold"].map("{:.6g}".format))[is_corner.to_numpy()]
    return Table(
        f"{evaluation.title} ROC points",
        points,
        dict.fromkeys(points.columns, ".4f"),
        f"Each calls a row {positive} at or above the threshold.",
        rank=points.sum(axis=1).to_numpy(),
        keeps_order=True,
        notes=evaluation.notes,
    )


def _cutoff(validation: Evaluation, rule: RuleInUse, positive: str) -> Table:
    cutoff = validation.cutoff(positive, costs=rule.costs)
    names = ["sensitivity", "specificity"]
    frame = pd.DataFrame({"on these rows": [cutoff.sensitivity, cutoff.specificity]}, names)
    if cutoff.assured is not None:
        frame["on new rows, at least"] = [cutoff.assured[name] for name in names]
    goal = "greatest Youden's index" if rule.costs is None else "least mean cost"
    caption = f"The {goal} is at --threshold {cutoff.posterior!r} for {positive}."
    if cutoff.assured is not None:
        caption += " Each bound for new rows has 95% confidence."
    formats = dict.fromkeys(frame.columns, ".4f")
    return Table(f"{validation.title} cutoff", frame, formats, caption, notes=(OPTIMISTIC,))
