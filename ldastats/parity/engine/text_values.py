"""The levels and texts to try in one column: unseen ones, and edits of its own."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain, product

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import Choices

_UNSEEN_TEXTS = (
    *("unseen level", "", "other", "unknown", "café  crème, 2.5 €"),
    *("007", 'O\'Brien & "Sons" (Straße)', "a_b|c%-d/E\u00a0F", "Long. " * 50),
)
_MOST_RESPELT_LEVELS = 12
_NUMBERS_IN_TEXT = (
    *("0", "00", "1", "01", "9", "10", "11", "12", "13", "23", "24", "29", "30", "31", "32"),
    *("59", "60", "99", "100", "255", "1280", "1.5", "-1"),
    *("5e-04", "1E3", "1,000", "1_000", ".5", "5.", "+1", "0x1F", "NA", "Inf"),
)
# Python and R, or two ways of writing a pattern, often take these differently.
_ODD_SPACES = ("\n", "\t", "\u00a0", "\u3000")
_ODD_CHARACTERS = (
    ("[a-z]", "é"),
    ("[A-Z]", "É"),
    (r"\d", "\uff17"),
    (" ", "\u00a0"),
    ("(?<=.)", "\n"),
)
_WRAPPERS = ("(x)", "-x", "+x", "x-", "<x", ">x", "$x", "x%", "x*", '"x"')
_MOST_FORMS = 4
_MOST_ITEMS = 8
_LONGEST_TEXT = 1000
_MORE_COPIES = (0, 0, 0, 1, 1, 3, 7)
# Spellings that some ways of comparing texts take to be the same.
_NEARLY_ALIKE = (("ß", "ss"), ("é", "e"), ("é", "e\u0301"), ("é", "É"), ("-", " "), ("'", ""))
_MOST_CROSSBRED = 60
_MOST_SPLICED = 800
_MOST_FREE_TEXTS = 3000


def _respellings(level: str) -> list[str]:
    without_accents = unicodedata.normalize("NFKD", level).encode("ascii", "ignore").decode()
    cases = [level.upper(), level.lower(), level.title()]
    next_one = re.sub(r"\d(?=\D*$)", lambda digit: str(int(digit[0]) ^ 1), level)
    return [*cases, f"{level} ", f" {level}", f"{level}x", level[:-1], without_accents, next_one]


def crossbred(levels: Sequence[Label], count: int) -> list[str]:
    """New texts whose every character is one that a level of that length has in its place.

    They keep the levels' form, for a model that takes no other.
    """
    random = np.random.default_rng(0)
    by_length: dict[int, list[list[str]]] = {}
    for level in levels:
        by_length.setdefault(len(str(level)), []).append(list(str(level)))
    texts = []
    for alike in sorted(by_length.values(), key=len, reverse=True)[:_MOST_FORMS]:
        for _ in range(count if len(alike) > 1 else 1):
            texts.append("".join(random.choice(place) for place in zip(*alike, strict=True)))
    return texts


def unseen_levels(choices: Choices, constants: Constants) -> list[Label]:
    """Levels that the model has not seen: new ones, and its own, spelt a little otherwise."""
    if choices.is_closed:
        return []
    levels = choices.levels
    others: list[Label]
    if all(isinstance(level, str) for level in levels):
        spellings = [_respellings(str(level)) for level in levels[:_MOST_RESPELT_LEVELS]]
        others = [*_UNSEEN_TEXTS, *chain.from_iterable(zip(*spellings, strict=True))]
        others += [*crossbred(levels, _MOST_FORMS), *constants.levels]
    elif all(isinstance(level, int | float) for level in levels):
        known = np.sort(np.array(levels, float))
        between = (known[1:] + known[:-1]) / 2
        between = np.floor(between) if not (known % 1).any() else between
        others = [known[-1] + 1, known[0] - 1, *between[:_MOST_RESPELT_LEVELS], 0, -1, 99]
    else:
        return []
    return [level for level in dict.fromkeys(others) if level not in levels]


def parts_of(text: str) -> list[str]:
    """A text's numbers and words at the odd places, and what lies between them at the even ones."""
    return re.split(r"(\d+|[^\W\d]+)", text)


def _form(text: str) -> str:
    """What texts share if they differ only in their numbers and words."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", text))


def _misspelt(text: str) -> list[str]:
    """A text itself, with each kind of slip at its start, middle and end, and with other marks."""
    texts = [text, *_respellings(text)]
    for place in (0, len(text) // 2, len(text) - 1):
        before, letter, after = text[:place], text[place : place + 1], text[place + 1 :]
        other = "1" if letter == "0" else "0"
        slips = ("", letter * 2, other, other + letter)
        texts += [before + slip + after for slip in slips]
        texts.append(before + after[:1] + letter + after[1:])
    return texts + _with_other_marks(text)


def _with_other_marks(text: str) -> list[str]:
    """A text with a space, a hyphen or nothing for one of its marks, or for all of that kind."""
    marks = list(re.finditer(r"\W", text))[:_MOST_ITEMS]
    texts = []
    for mark, other in product(marks, ("", " ", "-")):
        texts += [text[: mark.start()] + other + text[mark.end() :], text.replace(mark[0], other)]
    return list(dict.fromkeys(texts))


def _rearranged(text: str) -> list[str]:
    """A list in a text, turned round, or with one of its items first, left out or said twice."""
    texts: list[str] = []
    for mark in dict.fromkeys(re.findall(r"[^\w\s] ?| ", text) or [""]):
        items = text.split(mark) if mark else list(text)
        lists = [items[::-1], sorted(items)]
        for place in range(min(len(items), _MOST_ITEMS)):
            before, after = items[:place], items[place:]
            lists += [after + before, before + after[1:], before + after[:1] + after]
        texts += map(mark.join, lists)
    return texts


def redrawn(text: str, count: int, random: np.random.Generator) -> list[str]:
    """Texts of the same form, or many times as long, whose parts are a few of this one's.

    They have the repeats, ties and returns that a history or a route may hold.
    """
    splits = [re.split(r"(\w+)", text), parts_of(text)]
    splits = [parts for parts in splits if len(parts) > 3] or [re.split("(?s)(.)", text)]
    texts = []
    for turn in range(count if len(text) > 1 else 0):
        first, *parts = splits[turn % len(splits)]
        joints = [mark for mark in parts[1:-1:2] if mark] or [""]
        once_more = [*parts[:-1], random.choice(joints)]
        words = random.permutation(list(dict.fromkeys(parts[::2])))
        most = random.integers(2, _MOST_ITEMS)
        # A number stays a number, and a word a word.
        few = {kind: words[np.char.isdecimal(words) == kind][:most] for kind in (False, True)}
        parts = once_more * min(random.choice(_MORE_COPIES), _LONGEST_TEXT // len(text)) + parts
        parts[::2] = [random.choice(few[word.isdecimal()]) for word in parts[::2]]
        texts.append(first + "".join(parts))
    return texts


def random_stretch(length: int, random: np.random.Generator) -> Array:
    """The start and end of a part of a sequence, which often reaches one of its ends."""
    return np.sort(random.integers(-1, length + 2, 2).clip(0, length))


def _spliced(texts: Sequence[str], count: int, random: np.random.Generator) -> list[str]:
    """Texts in which a stretch gives way to one from the same text, or from another of these.

    They have patterns that no single edit makes.
    """

    def cut(text: str) -> list[str]:
        pieces = re.findall(r"(?s)\d+|[^\W\d]+|.", text)
        pieces = pieces if len(pieces) > 1 else list(text)
        start, end = random_stretch(len(pieces), random)
        return ["".join(part) for part in (pieces[:start], pieces[start:end], pieces[end:])]

    made = []
    for turn, (one, other) in enumerate(random.integers(len(texts), size=(count, 2)).tolist()):
        before, _, after = cut(texts[one])
        made.append(before + cut(texts[other if turn % 2 else one])[1] + after)
    return made


def edited_texts(text: str) -> list[str]:
    """A text with each kind of small edit. Those of its items come up more often."""
    return [*_misspelt(text), *_stretched(text)[:_MOST_CROSSBRED], *_rearranged(text) * 3]


def related_texts(first: str, second: str) -> list[tuple[str, str]]:
    """Pairs for two columns that may be compared: the same text, edited, or with the same end.

    The end follows a start of each column's own, as a domain does "name@" and "www.".
    """
    pairs = [(first, text) for text in (*_misspelt(first), *_rearranged(first))]
    pairs += [(f"{first}{one}a", f"{first}{other}a") for one, other in _NEARLY_ALIKE]
    for start, other_start in product(_starts(first), _starts(second)):
        end = first.removeprefix(start)
        # An end that begins as its start does shows whether too much is stripped.
        for letter in dict.fromkeys(["", start[:1], other_start[:1]]):
            pairs.append((start + letter + end, other_start + letter + end))
    return pairs


def _starts(text: str) -> list[str]:
    """All that stands before each of a text's first few words or numbers."""
    parts = parts_of(text)
    return ["".join(parts[:place]) for place in range(1, len(parts), 2)][:_MOST_FORMS]


def _stretched(text: str) -> list[str]:
    """A text with a start or an end said twice, within itself, or with a number of another size."""
    parts = parts_of(text)
    texts = []
    for place in range(1, len(parts), 2):
        before, part, after = "".join(parts[:place]), parts[place], "".join(parts[place + 1 :])
        texts += [before + text, text + after, before + part * 2 + after, before + text + after]
        if part.isdecimal():
            longer = [f"0{part}", part[1:], *(f"{part}{digit}" for digit in range(10))]
            texts += [before + each + after for each in longer]
    return texts


def _with_phrases(text: str, phrases: Sequence[str]) -> list[str]:
    """A text with some code's phrases at its ends: whole, parted, or running into each other."""
    texts = []
    for phrase in phrases[:_MOST_CROSSBRED]:
        texts += [phrase + text, phrase + text[len(phrase) :], text + phrase]
    first = phrases[:_MOST_RESPELT_LEVELS]
    for phrase in first:
        for place in range(min(len(phrase), _MOST_ITEMS)):
            texts += [text + phrase + phrase[place:], phrase[place:] + text + phrase[:place]]
    return texts + [text + one + other[1:] for one, other in product(first, repeat=2)]


def free_texts(choices: Choices, constants: Constants) -> list[Label]:
    """Texts of the same form as a column's own, for a model that takes them apart.

    Each has another number or word in one place, or its parts in another order, or is two joined.
    """
    levels = [level for level in choices.levels if isinstance(level, str)]
    forms = pd.Series(levels).map(_form)
    examples = list(pd.Series(levels)[~forms.duplicated()][:_MOST_FORMS])
    examples += [text for text in constants.levels if _form(text) in set(forms)][:_MOST_FORMS]
    named = [number for number in constants.numbers if number % 1 == 0 and 0 <= number < 1e9]
    numbers = [*_NUMBERS_IN_TEXT, *(f"{number + step:.0f}" for number in named for step in (0, 1))]
    numbers += [f"0{number:.0f}" for number in named]
    words = [word for word in constants.levels if word.isalnum()]
    texts = crossbred(levels, _MOST_CROSSBRED)
    for example in examples:
        parts = parts_of(example)
        for place in range(1, len(parts), 2):
            others = numbers if parts[place].isdecimal() else words
            texts += ["".join([*parts[:place], other, *parts[place + 1 :]]) for other in others]
            swapped = [*parts[:place], *parts[place : place + 3][::-1], *parts[place + 3 :]]
            texts += ["".join(swapped), "".join(parts[: place + 1]), "".join(parts[place:])]
    random = np.random.default_rng(0)
    for example in dict.fromkeys([*examples, max(levels, key=len)]):
        texts += redrawn(example, _MOST_CROSSBRED, random)
    texts += _spliced(levels, _MOST_SPLICED, random)
    for example in levels[:_MOST_RESPELT_LEVELS]:
        texts += [*_stretched(example), *_rearranged(example), *_with_other_marks(example)]
        texts += [f"{example}{space}" for space in _ODD_SPACES]
        texts += [f"{space}{example}" for space in _ODD_SPACES]
        texts += [re.sub(letter, other, example, count=1) for letter, other in _ODD_CHARACTERS]
    # What a pattern leaves open is an "x" in its match, and may have to be a text like these.
    wrappers = [*_WRAPPERS, *(each for each in constants.levels if not each.isalnum())]
    texts += [each.replace("x", example, 1) for each in wrappers for example in examples]
    # Those that the levels hold come first.
    phrases = sorted(constants.levels, key=lambda each: not any(each in text for text in levels))
    texts += _with_phrases(examples[0], phrases)
    marks = dict.fromkeys([" ", *re.findall(r"[^\w\s] ?", "".join(examples))])
    used = [word for word in words if any(word in level for level in levels)]
    pieces = [*levels[:_MOST_RESPELT_LEVELS], *used[:_MOST_FORMS]]
    texts += [mark.join(pair) for mark in marks for pair in product(pieces, repeat=2)]
    distinct = [text for text in dict.fromkeys(texts) if text not in levels]
    return list(random.permutation(np.array(distinct, object))[:_MOST_FREE_TEXTS])
