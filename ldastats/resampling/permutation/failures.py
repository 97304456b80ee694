"""Permutations that cannot be fitted."""

from collections.abc import Callable, Mapping

import numpy as np

from ldastats._messages import listing
from ldastats.exceptions import InferenceWarning, LDAStatsError, Note


def attempt(measure: Callable[[], float], number: int) -> float | Note:
    """A statistic of the permutation that has this number, or the reason that it has none."""
    try:
        return measure()
    except LDAStatsError as error:
        return error.note
    except np.linalg.LinAlgError as error:
        return Note(f"{error}.")
    except Exception as error:
        error.add_note(f"This happened in permutation {number}.")
        raise


def failure_note(reasons: Mapping[int, Note], of_what: str = "") -> Note:
    """Name the permutations that failed, given each one's position and reason."""
    numbers = [position + 1 for position in reasons]
    first = next(iter(reasons.values()))
    problem = (
        f"Permutation {listing(numbers)}{of_what} could not be fitted. Each counts as at least as "
        f"extreme as the data, so the p-value may be too large. In permutation {numbers[0]}: ",
        *first.problem_parts,
    )
    return Note(problem, first.remedy_parts, column=first.column, category=InferenceWarning)
