"""Short ways to write slices, claims and the pods that use them."""

from builders import node, pod

from workbench.model.devices import FINALIZER

DRIVER = "gpu.example.com"
GPU = "nvidia.com/gpu"


def thing(kind, name, **fields):
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, **fields}


CLASS = thing("DeviceClass", "gpu", spec={})


def cards(where="n1", devices=2, name=None, generation=1, slices=1, **spec):
    """``devices`` is a count, or a list with each one's whole-number attributes."""
    listed = [{}] * devices if isinstance(devices, int) else devices
    found = [
        {"name": f"d{place}", "attributes": {key: {"int": value} for key, value in each.items()}}
        for place, each in enumerate(listed)
    ]
    pool = {"name": where, "generation": generation, "resourceSliceCount": slices}
    spec = {"driver": DRIVER, "pool": pool, "devices": found, **(spec or {"nodeName": where})}
    return thing("ResourceSlice", name or where, spec=spec)


def want(count=1, where=None, **fields):
    """In ``where``, ``A`` stands for the device's attributes."""
    amount = {"allocationMode": "All"} if count == "all" else {"count": count}
    selectors = [{"cel": {"expression": where.replace("A.", f"device.attributes['{DRIVER}'].")}}] if where else []
    return {"deviceClassName": "gpu", "selectors": selectors, **amount, **fields}


def demands(*wants, same=None):
    """A list among the wants is a request with alternatives."""
    requests = [
        {"name": f"r{place}", "firstAvailable": [{"name": f"s{at}", **one} for at, one in enumerate(each)]}
        if isinstance(each, list)
        else {"name": f"r{place}", "exactly": each}
        for place, each in enumerate(wants or [want()])
    ]
    return {"devices": {"requests": requests, "constraints": [{"matchAttribute": f"{DRIVER}/{same}"}] if same else []}}


def claim(name="c", *wants, same=None):
    return thing("ResourceClaim", name, spec=demands(*wants, same=same))


def allocated(name, where="n1", consumers=(), owner=None):
    """As a dump has it."""
    manifest = claim(name)
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [where]}]}
    results = [{"request": "r0", "driver": DRIVER, "pool": where, "device": "d0"}]
    manifest["metadata"]["finalizers"] = [FINALIZER]
    if owner:
        manifest["metadata"]["ownerReferences"] = [
            {"apiVersion": "v1", "kind": "Pod", "name": owner, "controller": True}
        ]
    manifest["status"] = {
        "allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}},
        "reservedFor": [{"resource": "pods", "name": each, "uid": each} for each in consumers],
    }
    return manifest


def template(*wants):
    return thing("ResourceClaimTemplate", "t", spec={"spec": demands(*wants)})


def user(name="a", claim=None, **fields):
    """With no claim's name, it uses the template."""
    source = {"resourceClaimName": claim} if claim else {"resourceClaimTemplateName": "t"}
    return pod(name, cpu=0, resourceClaims=[{"name": "gpu", **source}], **fields)


def gpu_node(name="n1", gpus=2, **fields):
    return node(name, capacity={GPU: gpus}, **fields)


def sharer(name, milli, **fields):
    return pod(name, cpu=0, requests={"workbench/gpu-milli": milli}, **fields)


def whole(name, gpus=1, **fields):
    return pod(name, cpu=0, requests={GPU: gpus}, **fields)
