"""Where each node stands in the columns."""

from bisect import bisect_left


class Rows:
    """Nodes keep the order in which they came.

    A row is found by a search, since renumbering the rows after each node that left took a quarter of a run in which
    half of 5,000 nodes are replaced.
    """

    def __init__(self) -> None:
        self._arrivals = 0
        self._number_of: dict[str | None, int] = {}
        self._numbers: list[int] = []
        """By row, and so in ascending order."""

    def get(self, name: str | None) -> int | None:
        number = self._number_of.get(name)
        if number is None or self._arrivals == len(self._numbers):
            return number
        return bisect_left(self._numbers, number)

    def __getitem__(self, name: str | None) -> int:
        return bisect_left(self._numbers, self._number_of[name])

    def add(self, name: str) -> int:
        """Its row, which is the last unless it had one."""
        if name not in self._number_of:
            self._number_of[name] = self._arrivals
            self._numbers.append(self._arrivals)
            self._arrivals += 1
        return self[name]

    def remove(self, name: str) -> int:
        """The row that it had."""
        row = self[name]
        del self._number_of[name], self._numbers[row]
        return row
