"""Prefers nodes that already have a pod's images, the more so the larger and more widespread they are."""

from functools import partial
from typing import Literal

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import Array, CycleState, DependsOn, Nodes, Plugin

_LOW = 23 * 2**20
_HIGH_PER_CONTAINER = 1000 * 2**20


def _worth(nodes: Nodes) -> dict[str, int]:
    return nodes.memo("images", _scaled_sizes, ["images"])


def _scaled_sizes(nodes: Nodes) -> dict[str, int]:
    """Each image's size, scaled by the share of the nodes that have it."""
    sizes: dict[str, list[int]] = {}
    for node in nodes.subset(np.flatnonzero(nodes.column("any image", lambda node: bool(node.images)))).plain():
        for name, size in node.images.items():
            sizes.setdefault(name, []).append(size)
    return {name: int(seen[0] * (len(seen) / len(nodes))) for name, seen in sizes.items()}


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def _has(nodes: Nodes, image: str) -> Array:
    return nodes.column(("image", image), lambda node: image in node.images)


def _worth_on_arrival(image: str, every: Nodes) -> Array:
    has = _has(every, image)
    size = every[int(has.argmax())].images[image]
    worth: Array = (size * (has.cumsum() / len(every))).astype(np.int64) * has
    return worth


class ImageLocality(Plugin):
    def __init__(
        self,
        *,
        init_images: bool = True,
        volume_images: Literal["ignored", "summed", "counted"] = "ignored",
        stale_image_spread: bool = False,
    ) -> None:
        self.init_images = init_images
        self.volume_images = volume_images
        """A summed image adds its size. A counted one also raises the size that earns the full score."""
        self.stale_image_spread = stale_image_spread
        """Then a node knows only of the copies of an image on itself and on the nodes that came before it."""

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES if _worth(self.handle.nodes) else DependsOn.NOTHING

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        worth = _worth(nodes)
        spec = pod.spec
        containers = (*spec.init_containers, *spec.containers) if self.init_images else spec.containers
        images = [container.image for container in containers]
        if self.volume_images != "ignored":
            images += [str(volume.image.get("reference")) for volume in spec.volumes if volume.image]
        present = [self._worth_on(nodes, image) for image in map(_tagged, images) if image in worth]
        if not present:
            return 0
        high = _HIGH_PER_CONTAINER * len(images if self.volume_images == "counted" else containers)
        scores: Array = 100 * (np.clip(sum(present), _LOW, high) - _LOW) // (high - _LOW)
        return scores

    def _worth_on(self, nodes: Nodes, image: str) -> Array:
        if self.stale_image_spread:
            return nodes.take(nodes.memo(("stale worth", image), partial(_worth_on_arrival, image), ["images"]))
        worth: Array = _has(nodes, image) * _worth(nodes)[image]
        return worth
