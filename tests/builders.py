"""Short ways to write manifests and events in tests."""


def node(name="n1", cpu=4, memory="16Gi", pods=110, labels=None, capacity=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": spec,
        "status": {"capacity": {"cpu": str(cpu), "memory": memory, "pods": str(pods), **(capacity or {})}},
    }


def pod(name="a", cpu=1, runtime=None, labels=None, namespace="default", requests=None, **spec):
    container = {"name": "c", "image": "app", "resources": {"requests": {"cpu": str(cpu), **(requests or {})}}}
    annotations = {} if runtime is None else {"workbench/runtime": f"{runtime}s"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}, "annotations": annotations},
        "spec": {"containers": [container], **spec},
    }


def create(at, manifest):
    return {"at": at, "create": manifest}


def patch(at, kind, name, **merge):
    return {"at": at, "patch": {"kind": kind, "name": name, "merge": merge}}


def delete(at, kind, name):
    return {"at": at, "delete": {"kind": kind, "name": name}}
