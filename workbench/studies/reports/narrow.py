"""Tables that are too wide for the screen. The style sheet shows each of their rows as a list."""

from bs4 import BeautifulSoup, Tag

# In letters: what a phone has room for, and what a column needs beside its text.
_PHONE, _PADDING = 42, 2
_NARROWEST_PROSE = 16


def mark_wide_tables(soup: BeautifulSoup) -> None:
    """Give such a table a class, and each of its cells its column's heading."""
    for table in soup.select("table:not(.facts)"):
        rows = table.select("tr")
        grid = _grid(rows)
        columns = range(max(map(len, grid), default=0))
        needed = sum(max(_width(line.get(column)) for line in grid) + _PADDING for column in columns)
        if needed <= _PHONE:
            continue
        from_pandas = "dataframe" in table.get_attribute_list("class")
        table["class"] = " ".join([*table.get_attribute_list("class"), "stacked"])
        head = next((number for number, row in enumerate(rows) if row.td), 0)
        for row in rows[:head]:
            row["data-head"] = ""
        labels = _labels(grid[: head + 1], from_pandas)
        for row, line in zip(rows[head:], grid[head:], strict=True):
            for column, cell in line.items():
                cell["data-label"] = labels.get(column, "")
                if len(cell.contents) > 1:
                    # The style sheet lays a cell out as its label and one more item.
                    whole = soup.new_tag("span")
                    whole.extend(list(cell.contents))
                    cell.append(whole)
            if inherited := [cell.get_text() for cell in line.values() if cell.parent is not row]:
                row["data-label"] = ", ".join(inherited)


def _labels(grid: list[dict[int, Tag]], from_pandas: bool) -> dict[int, str]:
    """Each column's label, from the header's rows and the first one after them."""
    *header, first = grid
    row_names = [column for column, cell in first.items() if cell.name == "th"]
    parts: dict[int, list[str]] = {}
    for line in header:
        texts = {column: cell.get_text().strip() for column, cell in line.items()}
        # Beside the headings, pandas puts what they are, such as "load". The rows' own name has a line to itself.
        if from_pandas and row_names and any(text for column, text in texts.items() if column not in row_names):
            kind = texts.pop(row_names[-1], "")
            texts = {column: f"{kind} {text}".strip() for column, text in texts.items() if column not in row_names}
        for column, text in texts.items():
            parts.setdefault(column, []).append(text)
    return {column: ", ".join(filter(None, each)) for column, each in parts.items()}


def _grid(rows: list[Tag]) -> list[dict[int, Tag]]:
    """The cell at each column of each row, with those that span several repeated."""
    grid: list[dict[int, Tag]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row.find_all(["th", "td"], recursive=False):
            while column in grid[number]:
                column += 1
            for line in grid[number : number + _span(cell, "rowspan")]:
                line.update(dict.fromkeys(range(column, column + _span(cell, "colspan")), cell))
    return grid


def _span(cell: Tag, name: str) -> int:
    text = str(cell.get(name, ""))
    return min(max(int(text), 1), 1000) if text.isdecimal() else 1


def _width(cell: Tag | None) -> int:
    if cell is None:
        return 0
    words = cell.get_text().split()
    longest = max(map(len, words), default=0) // _span(cell, "colspan")
    return max(longest, min(len(" ".join(words)), _NARROWEST_PROSE)) if cell.name == "td" else longest
