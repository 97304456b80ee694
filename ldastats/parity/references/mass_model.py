"""What a saved MASS fit says of itself, and the contrasts that it does not say."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from formulaic.transforms.contrasts import HelmertContrasts, SumContrasts

from ldastats._checks import check_choice
from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.parity.references.design import poly_coding, poly_suffixes
from ldastats.parity.references.replies import Reply

_BY_HAND = "Port the model by hand, and audit the port with an r_predict that sets those contrasts."


class Coding(NamedTuple):
    """A factor's contrasts, R's suffixes for their columns, and their name if not R's default."""

    matrix: Array
    suffixes: list[str]
    unusual: str


def _numbered_codings(count: int) -> dict[str, Array]:
    """The contrasts whose columns R numbers, so that their names do not tell them apart."""
    levels = list(range(count))
    return {
        "contr.sum": np.asarray(SumContrasts().get_coding_matrix(levels), float),
        "contr.helmert": np.asarray(HelmertContrasts().get_coding_matrix(levels), float),
        "contr.SAS": np.eye(count)[:, :-1],
    }


@dataclass(frozen=True)
class MassModel:
    """The `parts` that R's `describe_mass` gives, and any contrasts that the user named."""

    parts: Reply
    contrasts: Mapping[str, str]

    @classmethod
    def of(cls, parts: Reply, contrasts: Mapping[str, str]) -> "MassModel":
        """The model, once the user's contrasts are known to be for its factors."""
        numbers = tuple(str(column + 1) for column in range(parts["means"].shape[1]))
        if parts["names"] == numbers:  # MASS numbers the columns of a matrix that has no names
            parts["names"] = None
        model = cls(parts, contrasts)
        factors = [parts["variables"][number].strip("`") for number in model.factors()]
        unknown = [name for name in contrasts if name not in factors]
        if unknown:
            theirs = f"and the R model's factors are {listing(factors) or 'none'}."
            raise InputError((Option("contrasts"), f" names {listing(unknown)}, {theirs}"))
        return model

    @property
    def model(self) -> str:
        """Either "lda" or "qda"."""
        return "lda" if "svd" in self.parts else "qda"

    @property
    def method(self) -> str:
        """MASS's `method`, if its call spells that out."""
        unknown = "not recorded" if "method" in self.parts["arguments"] else "moment"
        return str(self.parts.get("method", [unknown])[0])

    @property
    def names(self) -> tuple[str, ...]:
        """The names of its predictors, or x1, x2, ..."""
        numbered = tuple(f"x{column + 1}" for column in range(self.parts["means"].shape[1]))
        return self.parts["names"] or numbered

    def levels(self, number: int) -> tuple[str, ...]:
        """The levels of one of its formula's variables, if that is a factor."""
        is_logical = self.parts["kinds"][number] == "logical"
        return ("FALSE", "TRUE") if is_logical else self.parts["levels"][number] or ()

    def factors(self) -> list[int]:
        """The variables that are factors, and are in some term."""
        numbers = range(1, len(self.parts.get("variables", ())))
        return [each for each in numbers if self.levels(each) and self.parts["factors"][each].any()]

    def coding(self, number: int) -> Coding:
        """A factor's contrasts, told from the names of the columns and from their means."""
        name = self.parts["variables"][number]
        levels = self.levels(number)
        count = len(levels)
        chosen = self.contrasts.get(name.strip("`"))
        if chosen is not None:
            return self._as_given(name, count, chosen)
        all_names = f":{':'.join(self.names)}:"
        named = [place for place, level in enumerate(levels) if f":{name}{level}:" in all_names]
        is_ordered = self.parts["kinds"][number] == "ordered"
        if f":{name}.L:" in all_names or (len(named) == count and is_ordered):
            unusual = "" if is_ordered else "contr.poly"
            return Coding(poly_coding(count), poly_suffixes(count - 1), unusual)
        like_numbers = [place for place in range(count - 1) if levels[place] == str(place + 1)]
        if len(named) < count - 1 or named == like_numbers:
            return self._told_from_means(name, count)
        named = named[1 - count :]
        base = next(place for place in range(count) if place not in named)
        unusual = f"contr.treatment against {levels[base]!r}" if base or is_ordered else ""
        return Coding(np.eye(count)[:, named], [levels[place] for place in named], unusual)

    def _possible(self, name: str, count: int) -> list[str] | None:
        """The numbered contrasts that the class means allow, or None if they cannot tell."""
        columns = [f"{name}{number}" for number in range(1, count)]
        if not set(columns) <= set(self.names) or self.method not in ("moment", "mle"):
            return None
        means = self.parts["means"][:, [self.names.index(column) for column in columns]]
        possible = []
        for title, coding in _numbered_codings(count).items():
            # The right coding implies a whole number of rows at each level.
            with_constant = np.insert(coding, 0, 1, axis=1).T
            shares = np.linalg.solve(with_constant, np.insert(means, 0, 1, axis=1).T)
            rows = shares * self.parts["counts"]
            if np.allclose(rows, np.abs(rows.round()), 0, 1e-6):
                possible.append(title)
        return possible

    def _as_given(self, name: str, count: int, chosen: str) -> Coding:
        codings = _numbered_codings(count)
        check_choice("contrasts", chosen, list(codings))
        suffixes = [str(number) for number in range(1, count)]
        pieces = {piece for column in self.names for piece in column.split(":")}
        possible = self._possible(name, count)
        has_columns = {name + suffix for suffix in suffixes} <= pieces
        if not has_columns or (possible is not None and chosen not in possible):
            raise InputError(
                f"The R model was not fitted with {chosen} for {name}: its columns or their means "
                "rule that out.",
                ("Leave it out of ", Option("contrasts"), "."),
            )
        return Coding(codings[chosen], suffixes, f"{chosen} (as given)")

    def _told_from_means(self, name: str, count: int) -> Coding:
        possible = self._possible(name, count)
        if possible == []:
            problem = f"{name} has contrasts of its own, which MASS does not save."
            raise InputError(problem, _BY_HAND, column=name)
        if possible is None or len(possible) > 1:
            example = Option("contrasts", {name: "contr.sum"})
            raise InputError(
                f"MASS does not save contrasts, and those of {name} cannot be told from the model.",
                ("Pass ", example, ", or the same with contr.helmert or contr.SAS."),
                column=name,
            )
        suffixes = [str(number) for number in range(1, count)]
        unusual = f"{possible[0]} (told from the means)"
        return Coding(_numbered_codings(count)[possible[0]], suffixes, unusual)

    def _unusual(self) -> dict[str, Coding]:
        codings = {self.parts["variables"][each]: self.coding(each) for each in self.factors()}
        return {name: coding for name, coding in codings.items() if coding.unusual}

    def contrast_matrices(self) -> dict[str, Array]:
        """The contrasts that are not R's default, which R's `predict` must be told."""
        return {name: coding.matrix for name, coding in self._unusual().items()}

    def unusual_contrasts(self) -> str:
        """Those contrasts, in words."""
        return "; ".join(f"{each.unusual} for {name}" for name, each in self._unusual().items())
