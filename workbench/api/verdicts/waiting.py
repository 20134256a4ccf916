"""What a dump says of a pod that has its node and still does not run."""

from workbench.model.kinds import part, parts
from workbench.model.pod import Pod

_IMAGE = ("ErrImageNeverPull", "ErrImagePull", "ImageInspectError", "ImagePullBackOff", "InvalidImageName")


def container_wait(pod: Pod) -> str | None:
    """Such as ``ImagePullBackOff for the image example/cart:1``. An init container's trouble comes first."""
    status = part(pod.written, "status")
    states = [*parts(status, "initContainerStatuses"), *parts(status, "containerStatuses")]
    waits = [(each.get("name"), reason) for each in states if (reason := part(each, "state", "waiting").get("reason"))]
    if not waits:
        return None
    name, reason = min(waits, key=lambda wait: wait[1] == "PodInitializing")
    images = {each.name: each.image for each in (*pod.spec.init_containers, *pod.spec.containers)}
    return (
        f"{reason} for the image {images[name]}"
        if reason in _IMAGE and name in images
        else f"{reason} in container {name}"
    )
