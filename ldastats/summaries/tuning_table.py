"""The table of what tuning tried."""

from ldastats._render.table import Table
from ldastats.estimators.candidates import MOST_COMPONENTS
from ldastats.exceptions import Note, Option, UnavailableError
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.tuning import MEASURES
from ldastats.inference.confusion import with_notes

_ROWS_SHOWN = 12
FLATTERING = Note(
    "The least error in tuning flatters the model, since it made the choice.",
    (
        "Report the validated error of the summary, or that of ",
        Option("kfold", advice="kfold()"),
        ".",
    ),
)


def tuning_table(record: FitRecord) -> Table:
    """Each candidate with its measures. A summary shows the best of them."""
    trial = record.trial
    if trial is None:
        raise UnavailableError(
            "This model was not tuned.",
            ("Fit LDA or QDA with ", Option("pca", "cv"), " or ", Option("shrinkage", "cv"), "."),
        )
    frame = with_notes(trial.table(), (FLATTERING,))
    units = "rows" if record.schema.grouping is None else "whole groups"
    caption = f"From {trial.folds} folds of {units}. The simplest of equal errors is chosen."
    components = [setting.get("pca", 0) for setting in trial.settings]
    if components[trial.best] == max(components) == MOST_COMPONENTS:
        caption += " It is the last candidate: give a longer list to try more components."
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
