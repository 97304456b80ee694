"""The table of what tuning tried."""

from ldastats._messages import KFOLD
from ldastats._render.table import Table
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting.options import declarations
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.tuning import MEASURES
from ldastats.inference.confusion import with_notes

_ROWS_SHOWN = 12
FLATTERING = Note(
    "The least error in tuning flatters the model, since it made the choice.",
    (
        "Report the validated error of the summary, or that of ",
        KFOLD,
        ".",
    ),
)


def tuning_table(record: FitRecord) -> Table:
    """Each candidate with its measures. A summary shows the best of them."""
    trial = record.trial
    if trial is None:
        raise UnavailableError(
            "This model was not tuned.",
            "Give one of its options a list of candidates, or 'cv' for the usual ones.",
        )
    frame = trial.table()
    if not record.estimator.has_posteriors:
        frame = frame.drop(columns=["log loss", "brier"])
    frame = with_notes(frame, (FLATTERING,))
    units = "rows" if record.schema.grouping is None else "whole groups"
    caption = f"From {trial.folds} folds of {units}. The simplest of equal errors is chosen."
    for name, value in trial.settings[trial.best].items():
        declared = declarations(record.estimator)[name]
        is_last = value == trial.settings[-1][name] and (value,) == declared.candidates[-1:]
        if is_last and declared.flag is int and value != 1:  # no count is less
            caption += f" The {declared.label} is the last candidate: give a list to try others."
    return Table(
        "Tuning",
        frame,
        dict.fromkeys(MEASURES, ".4f"),
        caption,
        most_rows=_ROWS_SHOWN,
        rank=frame["chosen"] - frame["error"].fillna(1),
        notes=(FLATTERING,),
        keeps_order=True,
    )
