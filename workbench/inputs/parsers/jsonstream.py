"""JSON values back to back, read one list item at a time so that a dump is never whole in memory."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any, NoReturn

from workbench.inputs.parsers.files import CHUNK
from workbench.model.errors import InputError
from workbench.model.values import Shrink, number

_SPACE = re.compile(r"\s*")
# `kubectl cluster-info dump` prints the log of each container between its lists.
_LOG_START, _LOG_END = "==== START logs for ", re.compile(r"==== END logs for [^\n]* ====")
# What ends or fails this near to the end of the text in hand may only have been cut short.
_MARGIN = 1024
# With this much in hand, few values are cut short and read twice.
_AHEAD = 2**15


class JsonError(InputError):
    offset: int


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(word)


class JsonStream:
    def __init__(self, text: IO[str], shrink: Shrink) -> None:
        self._file, self._shrink = text, shrink
        self._decode = json.JSONDecoder(parse_float=number, parse_constant=_refuse_constant).raw_decode
        self._text, self._at, self._passed = "", 0, 0

    def documents(self) -> list[Any]:
        documents = []
        while first := self._peek():
            if self._text.startswith(_LOG_START, self._at):
                self._skip_log()
            elif self._text.startswith("---", self._at):
                self._at += 3
            else:
                documents.append(self._object() if first == "{" else self._value())
        return documents

    def _object(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for _ in self._members("{", "}"):
            key = self._value() if self._peek() == '"' else self._fail("expected a key in double quotes", self._at)
            self._take(":")
            if key == "items" and self._peek() == "[":
                fields[key] = [self._shrink(self._value(), fields) for _ in self._members("[", "]")]
            else:
                fields[key] = self._value()
        return fields

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member, for the caller to read it."""
        self._take(opening)
        if self._peek() == closing:
            self._take(closing)
            return
        yield
        while self._take(",", closing) == ",":
            yield

    def _value(self) -> Any:
        while True:
            self._peek()
            try:
                value, self._at = self._decode(self._text, self._at)
                return value
            except json.JSONDecodeError as error:
                cut_short = error.pos + _MARGIN > len(self._text) or error.msg.startswith("Unterminated string")
                if not (cut_short and self._read_on()):
                    self._fail(error.msg.removesuffix(" at").lower(), error.pos)
            except ValueError:
                self._fail("the value that starts here holds a number out of range", self._at)

    def _skip_log(self) -> None:
        while not (end := _LOG_END.search(self._text, self._at)):
            self._at = max(self._at, len(self._text) - _MARGIN)
            if not self._read_on():
                self._fail("a container's log has no end", self._at)
        self._at = end.end()

    def _take(self, *marks: str) -> str:
        if (mark := self._peek()) not in marks:
            self._fail(f"expected {' or '.join(map(repr, marks))}", self._at)
        self._at += 1
        return mark

    def _peek(self) -> str:
        """The next character that is not a space; empty at the end of the file."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at + _AHEAD < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def _read_on(self) -> bool:
        if more := self._file.read(max(CHUNK, len(self._text) - self._at)):
            self._passed += self._at
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _fail(self, problem: str, at: int) -> NoReturn:
        if not self._text[at:].strip():
            problem = "the file ends too soon"
        offset = self._passed + at
        self._file.seek(0)
        lines = sum(self._file.read(min(CHUNK, offset - done)).count("\n") for done in range(0, offset, CHUNK))
        error = JsonError(f"line {lines + 1}: this is not valid JSON: {problem}")
        error.offset = offset
        raise error from None
