"""How a pod asks for a part of one GPU. Kubernetes has no such request, so the names are ours."""

from workbench.model.errors import InputError

GPU = "nvidia.com/gpu"
GPU_MILLI = "workbench/gpu-milli"
"""The resource: thousandths of one GPU."""
GPU_DEVICE = "workbench/gpu-device"
"""The annotation that names the GPU of a pod that starts on its node."""
WHOLE = 1000


def take_share(requests: dict[str, int], non_zero_requests: dict[str, int]) -> int:
    """Take it out of a pod's requests, since no node has it in its allocatable."""
    share = requests.pop(GPU_MILLI, 0)
    non_zero_requests.pop(GPU_MILLI, 0)
    if share > WHOLE:
        raise InputError(f"spec.containers: {GPU_MILLI}: {share} is more than one GPU; ask for whole ones with {GPU}")
    if share and GPU in requests:
        raise InputError(f"spec.containers: a pod asks for {GPU_MILLI} or for {GPU}, and not for both")
    return share
