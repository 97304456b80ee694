"""Asking the reference what each column is: numbers, levels, or free text that can be made up."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.answers import has_answer, texts
from ldastats.parity.engine.domain import ColumnHint, Domain, identifies_rows
from ldastats.parity.engine.promises import Promises, narrowed
from ldastats.parity.engine.running import CALLS_OF_R, Runner
from ldastats.parity.engine.sides import ScoresRows
from ldastats.parity.engine.values import crossbred

_MOST_LEVELS = 60
# What so many rows or values share is no single person's.
_COMMON = 3


def domain_of(
    rows: pd.DataFrame, hints: Mapping[str, ColumnHint], score: ScoresRows, promises: Promises
) -> Domain:
    """The rows' domain, as the reference shows it to be.

    Numbers that it takes as levels, as in factor(x), are levels. Free text is made up.
    """
    domain = Domain.of(rows, hints)
    coded = domain.coded(rows.dropna(subset=[name for name in rows if name in hints]))
    counts = coded[[name for name in domain.spans if name in hints]].nunique()
    few = [name for name in counts.index[counts <= _MOST_LEVELS] if not domain.spans[name].dates]
    personal = [
        name
        for name, each in domain.choices.items()
        if name in hints and not hints[name].levels and isinstance(each.typical, str)
        if identifies_rows(rows[name])
    ]
    reference = Runner(score, domain, CALLS_OF_R)
    known = coded.iloc[: _MOST_LEVELS if few or personal else 0]
    reference.escort = known = known[has_answer(reference.answers(known))] if len(known) else known

    def taken(name: str, cells: Array) -> Array:
        return cells[has_answer(reference.answers(domain.changed(known[:1], name, cells)))]

    as_levels = {}
    for name in few if len(known) else ():
        values = np.sort(coded[name].unique())
        others = domain.spans[name].tidy(np.append((values[1:] + values[:-1]) / 2, values[-1] + 1))
        if not len(taken(name, others[~np.isin(others, values)][:1])):
            as_levels[name] = ColumnHint(texts(values))
    for name in personal if len(known) else ():
        real = rows[name].value_counts()
        made_up = pd.Index(crossbred(_disguised(texts(real.index)), _MOST_LEVELS))
        made_up = made_up.difference(real.index, sort=False)  # the first is of the commonest form
        # If it takes none of those, it knows the real ones, as it would a factor's levels.
        if len(made_up) and len(stand_ins := taken(name, made_up.to_numpy(object))):
            common = real.index[real >= _COMMON]
            as_levels[name] = ColumnHint((*common, *stand_ins), is_made_up=True)
    return narrowed(Domain.of(rows, {**hints, **as_levels}) if as_levels else domain, promises)


def _disguised(real: Sequence[str]) -> list[str]:
    """Each text, with other letters and digits wherever few texts of its length have its own.

    The others are drawn from all the texts, so that they keep to the column's alphabet.
    """
    random = np.random.default_rng(0)
    sharing = Counter((len(text), *each) for text in real for each in enumerate(text))
    alphabets = defaultdict(list)
    for character in sorted({character for _, _, character in sharing}):
        alphabets[unicodedata.category(character)].append(character)

    def shown(text: str, place: int) -> str:
        character = text[place]
        if sharing[len(text), place, character] >= _COMMON or not character.isalnum():
            return character
        alphabet = alphabets[unicodedata.category(character)]
        return alphabet[random.integers(len(alphabet))]

    return ["".join(shown(text, place) for place in range(len(text))) for text in real]
