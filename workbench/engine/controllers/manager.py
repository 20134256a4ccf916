"""Starts the controllers that a scenario has work for."""

from collections.abc import Set

from workbench.engine.controllers.base import Context, Controller
from workbench.engine.controllers.ephemeral import EphemeralVolumeController
from workbench.engine.controllers.volumes import VolumeController

CONTROLLERS: list[type[Controller]] = [
    VolumeController,
    EphemeralVolumeController,
]


def start_controllers(context: Context, kinds: Set[str]) -> list[Controller]:
    """``kinds`` are those of the scenario's objects."""
    started = [each(context) for each in CONTROLLERS if not each.kinds or not kinds.isdisjoint(each.kinds)]
    for controller in started:
        controller.start()
    return started
