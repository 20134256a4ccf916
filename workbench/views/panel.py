"""The explorer's widgets. They are handed runs, and know nothing of how a run is made."""

import io
from collections.abc import Hashable
from typing import Any, NamedTuple

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from workbench.analysis.pods import waits
from workbench.analysis.queues import queue_depth, spans, story
from workbench.analysis.text_tables import cell, heading
from workbench.analysis.words import figure
from workbench.model.errors import InputError
from workbench.model.tables import Tables
from workbench.views import card, layout, style
from workbench.views.plots import RunPlots, steps

_QUEUES = ("active", "backoff", "unschedulable")
_MEASURES = ("wait_mean", "wait_p95", "wait_max", "censored", "attempts_per_bind", "busy", "utilisation_cpu")
_MOST_LISTED = 200
_WIDTH = "900px"


class Shown(NamedTuple):
    """A run, with its settings in words and its measures."""

    run: Tables
    settings: str
    measures: dict[str, float]


class Panel:
    """A run beside a baseline, with a time scrubber, the three queues at that time, and one pod's story."""

    def __init__(self) -> None:
        # Fixed margins, because a layout engine would draw everything twice.
        self.figure = Figure(figsize=(10, 5.4))
        self._depth = self.figure.add_axes((0.11, 0.59, 0.41, 0.39))
        self._waits = self.figure.add_axes((0.74, 0.59, 0.235, 0.39))
        self._way = self.figure.add_axes((0.11, 0.09, 0.7, 0.36))
        self._cursors: dict[Axes, Line2D] = {}
        self._quiet = False

        wide = {"width": _WIDTH, "max_width": "100%"}
        self.time = widgets.FloatSlider(description="time (s)", continuous_update=False, layout=wide)
        self.pod = widgets.Combobox(description="pod", placeholder="namespace/name", continuous_update=False)
        self.queues = {name: widgets.Select(rows=6, layout={"width": "290px"}) for name in _QUEUES}
        self.headings = {name: widgets.HTML() for name in _QUEUES}
        self.table, self.moment = widgets.HTML(), widgets.HTML(layout=wide)
        self.image = widgets.Image(format="png", layout=wide)
        lists = widgets.HBox([widgets.VBox([self.headings[name], self.queues[name]]) for name in _QUEUES])
        self._views = widgets.VBox([self.image, self.time, lists, self.pod, self.moment])
        self.box = widgets.VBox([self.table, self._views])

        self.time.observe(lambda _: None if self._quiet else self._show_moment(), "value")
        self.pod.observe(lambda _: None if self._quiet else self._show_pod(), "value")
        for each in self.queues.values():
            each.observe(self._pick, "value")

    def show(self, now: Shown, baseline: Shown) -> None:
        self._run = now.run
        has_pods = len(waits(now.run)) > 0
        self.table.value = _table(now, baseline) if has_pods else card.box(card.line(card.lacks(now.run)))
        self._views.layout.display = None if has_pods else "none"
        self._draw_depth(now.run, baseline.run)
        self._waits.clear()
        for name, each in (("baseline", baseline), ("now", now)):
            RunPlots(each.run).waits(label=name, ax=self._waits)
        if legend := self._waits.get_legend():
            legend.set_bbox_to_anchor(None)
            legend.set_loc("lower left")

        longest = waits(now.run).nlargest(_MOST_LISTED, "wait")
        self._quiet = True
        self.time.max, self.time.step = now.run.end, 10 ** np.floor(np.log10(now.run.end or 1) - 3)
        self.pod.options = longest.pod.tolist()
        if len(longest) and self.pod.value not in set(now.run.pods.pod):
            self.pod.value = longest.pod.iloc[0]
            self.time.value = round(longest.created.iloc[0] + longest.wait.iloc[0] / 2, 3)
        self._quiet = False
        self._show_pod()

    def _draw_depth(self, run: Tables, baseline: Tables) -> None:
        self._clear(self._depth)
        total, _ = steps(queue_depth(baseline).sum(axis=1).to_frame("pods"), (0, run.end), baseline.end, most=0)
        self._depth.step(
            total.index, total.pods, where="post", color=style.ink(), linewidth=0.7, label="baseline, in all"
        )
        RunPlots(run).queue_depth(ax=self._depth)

    def _clear(self, ax: Axes) -> None:
        ax.clear()
        self._cursors[ax] = ax.axvline(0, color=style.ink(), linestyle="--", linewidth=1)

    def _pick(self, change: Any) -> None:
        if not self._quiet and change.new is not None:
            self.pod.value = change.new

    def _show_pod(self) -> None:
        self._clear(self._way)
        try:
            RunPlots(self._run).timeline(self.pod.value, ax=self._way)
        except InputError:
            # The line under the picker says what is wrong with the name.
            self._way.set_axis_off()
        if legend := self._way.get_legend():
            legend.set_title("")  # the picker has the pod's name, and room for a long one
        self._show_moment()

    def _show_moment(self) -> None:
        time, stays = self.time.value, spans(self._run)
        here = stays[(stays.start <= time) & (time < stays.end)].sort_values("start")
        names = self._run.pods.set_index("uid").pod
        self._quiet = True
        for queue, widget in self.queues.items():
            held = here[here.place == queue]
            options: list[tuple[str, Hashable]] = [
                (f"{names[stay.uid]}, for {figure(time - stay.start)} s", names[stay.uid])
                for stay in held.head(_MOST_LISTED).itertuples()
            ]
            widget.options, widget.index = options, None
            self.headings[queue].value = _heading(queue, len(held))
        self._quiet = False
        self.moment.value = card.box(*map(card.line, _whereabouts(self._run, self.pod.value, time)))
        self._render(time)

    def _render(self, time: float) -> None:
        for cursor in self._cursors.values():
            cursor.set_xdata([time, time])
        picture = io.BytesIO()
        layout.thin_notes(self._way)
        self.figure.savefig(picture, format="png", dpi=110, pil_kwargs={"compress_level": 1})
        self.image.value = picture.getvalue()


def _heading(queue: str, count: int) -> str:
    cut = f" (the oldest {_MOST_LISTED} are listed)" if count > _MOST_LISTED else ""
    return f'<span style="color:{style.QUEUE_COLOURS[queue]}">&#9632;</span> <b>{queue}</b>: {count:,}{cut}'


def _table(now: Shown, baseline: Shown) -> str:
    rows = [
        [name, *(cell(each.measures[measure], measure) for measure in _MEASURES)]
        for name, each in (("baseline", baseline), ("now", now))
    ]
    return card.box(
        card.grid(["", *map(heading, _MEASURES)], rows),
        card.line(f"Baseline: {baseline.settings}"),
        card.line(f"Now: {now.settings}"),
        card.line(card.lacks(now.run)),
        card.line("This is one seed. wb.experiment tells an effect from chance."),
    )


def _whereabouts(run: Tables, pod: str, time: float) -> list[str]:
    """Where a pod is at this time, and why."""
    try:
        stays = story(run, pod)
    except InputError as error:
        return [str(error)]
    past, when = stays[stays.start <= time], f"At {time:g} s, {pod}"
    if past.empty:
        return [f"{when} has not reached the scheduler yet."]
    stay, failures = past.iloc[-1], past[(past.message != "") & (past.end <= time)]
    if stay.end <= time and stay.end < run.end:
        return [f"{when} is gone, since {stay.end:g} s."]
    place = {"running": f"running on {stay.node}", "in_flight": "in flight"}.get(stay.place, f"in {stay.place}")
    lines = [f"{when} is {place}, since {stay.start:g} s{f' ({stay.event})' if stay.event else ''}."]
    if len(failures):
        lines.append(f"Attempt {failures.attempt.iloc[-1]} failed: {failures.message.iloc[-1]}")
    return lines
