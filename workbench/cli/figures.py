"""The option ``--figure``."""

from collections.abc import Callable
from pathlib import Path

from workbench.model.errors import InputError
from workbench.model.writing import whole


def save_figure(plot: Callable[[], object], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    plot()
    with whole(path) as file:
        try:
            pyplot.savefig(file, format=path.suffix.removeprefix(".") or "png", dpi=150)
        except ValueError as error:
            raise InputError(f"--figure {path}: {error}") from None
