"""Asking the reference what each column is: numbers, levels, or free text that can be made up."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.answers import Answers, has_answer, texts
from ldastats.parity.engine.domain import ColumnHint, Domain, identifies_rows
from ldastats.parity.engine.promises import Promises, narrowed
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.sides import Reference
from ldastats.parity.engine.text_values import crossbred, parts_of

_MOST_LEVELS = 60
_MOST_TEXTS_FOR_WORDS = 5000
# What so many rows or values share is no single person's.
_COMMON = 3
_ROUNDING = 1e-9  # equal rows of one batch may differ in their last digits
_STRANGERS = ("unseen level", "Zq", "4711")

# The reference's answers for one row, with each of these texts in some column.
AnswersAt: TypeAlias = Callable[[Sequence[str]], Answers]


def domain_of(rows: pd.DataFrame, reference: Reference, promises: Promises) -> Domain:
    """The rows' domain, as the reference shows it to be.

    Numbers that it takes as levels, as in factor(x), are levels, and so are words that only its
    helpers know. Free text is made up.
    """
    assert reference.score is not None
    hints = dict(reference.inputs)
    domain = Domain.of(rows, hints)
    coded = domain.coded(rows.dropna(subset=[name for name in rows if name in hints]))
    counts = coded[[name for name in domain.spans if name in hints]].nunique()
    few = [name for name in counts.index[counts <= _MOST_LEVELS] if not domain.spans[name].dates]
    of_text = [
        name
        for name, each in domain.choices.items()
        if name in hints and not hints[name].levels and isinstance(each.typical, str)
    ]
    runner = Runner(reference.score, domain)
    known = coded.iloc[: _MOST_LEVELS if few or of_text else 0]
    runner.escort = known = known[has_answer(runner.answers(known))] if len(known) else known

    def answers_at(name: str, cells: Sequence[object] | Array) -> Answers:
        return runner.answers(domain.changed(known[:1], name, cells))

    for name in few if len(known) else ():
        values = np.sort(coded[name].unique())
        others = domain.spans[name].tidy(np.append((values[1:] + values[:-1]) / 2, values[-1] + 1))
        if not has_answer(answers_at(name, others[~np.isin(others, values)][:1])).any():
            hints[name] = ColumnHint(texts(values))
    for name in of_text if len(known) else ():
        real = rows[name].value_counts()
        if identifies_rows(rows[name]):
            # If it takes none that is made up, it knows the real ones, as it would a factor's.
            if stand_ins := _stand_ins(real.index, partial(answers_at, name)):
                common = real.index[real >= _COMMON]
                hints[name] = ColumnHint((*common, *stand_ins), is_made_up=True)
        elif more := _known_words(reference.words.levels, partial(answers_at, name)):
            hints[name] = ColumnHint(tuple(dict.fromkeys([*real.index[real > 0], *more])))
    return narrowed(Domain.of(rows, hints), promises)


def _stand_ins(real: pd.Index, answers_at: AnswersAt) -> list[str]:
    """Made-up texts that the reference takes, those that are most like the real ones first."""
    spelt = texts(real)
    made_up = pd.Index([*_recombined(spelt), *crossbred(_disguised(spelt), _MOST_LEVELS)])
    made_up = made_up.difference(real, sort=False)
    return list(made_up[has_answer(answers_at(list(made_up)))]) if len(made_up) else []


def _known_words(words: Sequence[str], answers_at: AnswersAt) -> list[str]:
    """The words that get answers of their own, from a reference that treats all strangers alike."""
    if not words:
        return []
    answers = answers_at([*_STRANGERS, *words])
    if "posterior" in answers:
        cells = answers["posterior"].to_numpy(float)
        is_alike = np.isclose(cells, cells[0], _ROUNDING, 0)
    else:
        is_alike = answers["class"].to_numpy() == answers["class"].iat[0, 0]
    is_own = has_answer(answers) & ~is_alike.all(axis=1)
    are_alike = not is_own[: len(_STRANGERS)].any()
    return list(compress(words, is_own[len(_STRANGERS) :])) if are_alike else []


def _recombined(real: Sequence[str]) -> list[str]:
    """Texts of the same forms, of words and numbers that several texts have between those marks."""
    random = np.random.default_rng(0)

    def places(parts: list[str]) -> list[tuple[str, bool, str]]:
        return list(zip(parts[:-1:2], map(str.isdecimal, parts[1::2]), parts[2::2], strict=True))

    split = [parts_of(text) for text in real[:_MOST_TEXTS_FOR_WORDS]]
    sharing = Counter(
        each for parts in split for each in set(zip(places(parts), parts[1::2], strict=True))
    )
    common = defaultdict(list)
    for place, word in sorted(each for each, count in sharing.items() if count >= _COMMON):
        common[place].append(word)
    usable = [parts for parts in split if all(place in common for place in places(parts))]
    for parts in usable[:_MOST_LEVELS]:
        parts[1::2] = [random.choice(common[place]) for place in places(parts)]
    return ["".join(parts) for parts in usable[:_MOST_LEVELS]]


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
