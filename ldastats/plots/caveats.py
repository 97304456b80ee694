"""What a plot says underneath, so that it does not mislead when it is seen alone."""

from ldastats._messages import plural
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.selection import SELECTED

TRAINING_SCORES = "These are the training rows: expect new rows to separate less well."

_SELECTED = "The predictors were chosen stepwise on these rows, which flatters the model."
_MOST_NOTES = 3


def of_fit(record: FitRecord) -> list[str]:
    """What is doubtful in a fit, without the remedies, which are for its author."""
    worded = (_SELECTED if note == SELECTED else note.problem for note in record.notes)
    problems = list(dict.fromkeys(worded))
    if len(problems) <= _MOST_NOTES:
        return problems
    rest = plural(len(problems) - _MOST_NOTES, "more note")
    return [*problems[:_MOST_NOTES], f"The summary has {rest}."]
