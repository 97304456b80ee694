"""Limits that turn a likely mistake into a quick refusal. All lie well above real use."""

from ldastats.exceptions import InputError, Option

MAX_CLASSES = 2_000
MAX_LEVELS = 2_000
MAX_DENSE_BYTES = 2**31
MAX_TOTAL_WEIGHT = 2**53  # above this a float cannot tell n rows from n + 1


class TooLarge(InputError):
    """What was asked for would not fit in ordinary memory."""


def check_dense(what: str, side: int, copies: int = 1) -> None:
    """Refuse to build `copies` square matrices that would not fit in ordinary memory."""
    size = 8 * copies * side**2
    if size > MAX_DENSE_BYTES:
        raise TooLarge(
            f"{what} needs {size / 2**30:,.1f} GiB for {side:,} x {side:,} matrices, over the "
            f"limit of {MAX_DENSE_BYTES // 2**30} GiB.",
            "Check that the data are not transposed and that no id column became dummies, or use "
            "fewer predictors.",
        )


def check_total_weight(total: float) -> None:
    """Refuse frequency weights that stand for more rows than can be counted."""
    if total > MAX_TOTAL_WEIGHT:
        raise InputError(
            (
                "The values of ",
                Option("freq_weights"),
                f" sum to {total:.3g}, and at most {MAX_TOTAL_WEIGHT:.3g} rows can be counted.",
            ),
            "A weight says how often its row occurs: check that the column holds counts.",
        )
