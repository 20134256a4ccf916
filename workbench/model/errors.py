"""What we say about input that is wrong, or that we cannot honour."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the object or row, and the field."""


class Forbidden(InputError):
    """Admission refused an object. That stops the object, and not the run."""


class MissingClass(Forbidden):
    """For a pod that the input itself holds, this is bad input: nothing would ever try again."""


class ModelWarning(UserWarning):
    """The input holds something that the model leaves out, and that could change a result."""


@contextmanager
def within(place: object) -> Iterator[None]:
    """Lead the message of an `InputError` by the file, argument or field in which it lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def warn(remark: str) -> None:
    """A `ModelWarning` that points at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "workbench":
        frame, level = frame.f_back, level + 1
    warnings.warn(remark, ModelWarning, level)


def closest(word: object, known: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The known word that ``word`` most resembles, whatever the letter case."""
    by_case = {each.lower(): each for each in known}
    matches = get_close_matches(str(word).lower(), by_case, n=1, cutoff=cutoff)
    return by_case[matches[0]] if matches else None


def suggest(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: a suggestion, if one is close."""
    match = closest(word, known)
    return f"; did you mean {match!r}?" if match else ""
