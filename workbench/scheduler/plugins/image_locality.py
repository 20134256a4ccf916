"""Prefers nodes that already have a pod's images, the more so the larger and more widespread they are."""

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


class ImageLocality(Plugin):
    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES if _worth(self.handle.nodes) else DependsOn.NOTHING

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        worth = _worth(nodes)
        spec = pod.spec
        images = [_tagged(container.image) for container in (*spec.init_containers, *spec.containers)]
        present = [_has(nodes, image) * worth[image] for image in images if image in worth]
        if not present:
            return 0
        high = _HIGH_PER_CONTAINER * len(images)
        scores: Array = 100 * (np.clip(sum(present), _LOW, high) - _LOW) // (high - _LOW)
        return scores
