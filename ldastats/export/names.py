"""Names for an export's own columns and variables, which hold none of the user's punctuation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_LONGEST = 40


class Names:
    """Makes a new name of letters, digits and underscores for each title."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}
        self._counts: Counter[str] = Counter()

    def __call__(self, title: str) -> str:
        plain = unicodedata.normalize("NFKD", title).lower()
        stem = "_".join(re.findall("[a-z0-9]+", re.sub("[\u0300-\u036f]", "", plain)))[:_LONGEST]
        stem = name = stem if stem[:1].isalpha() else f"x{stem}"
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem] + 1}"
        self._taken.add(name)
        return name
