"""Short ways to write storage manifests in tests."""

from builders import pod

HOST, ZONE, DRIVER = "kubernetes.io/hostname", "topology.kubernetes.io/zone", "csi.example.com"


def _object(kind, name, metadata=None, **fields):
    group = "v1" if kind.startswith("Persistent") else "storage.k8s.io/v1"
    return {"apiVersion": group, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def storage_class(name="local", provisioner="kubernetes.io/no-provisioner", waits=True, default=False, **fields):
    annotations = {"storageclass.kubernetes.io/is-default-class": "true"} if default else {}
    fields["volumeBindingMode"] = "WaitForFirstConsumer" if waits else "Immediate"
    return _object("StorageClass", name, {"annotations": annotations}, provisioner=provisioner, **fields)


def volume(name, size=1, of=None, on=None, labels=None, modes=("ReadWriteOnce",), phase=None, source=None, **spec):
    spec |= {"capacity": {"storage": f"{size}Gi"}, "accessModes": list(modes), "storageClassName": of}
    spec |= source or {"csi": {"driver": DRIVER, "volumeHandle": name}}
    if on:
        term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": on.split()}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    status = {"status": {"phase": phase}} if phase else {}
    return _object("PersistentVolume", name, {"labels": labels or {}}, spec=spec, **status)


def claim(name, size=1, of=None, modes=("ReadWriteOnce",), metadata=None, **spec):
    spec |= {"resources": {"requests": {"storage": f"{size}Gi"}}, "accessModes": list(modes), "storageClassName": of}
    return _object("PersistentVolumeClaim", name, metadata, spec=spec)


def bound(name, modes=("ReadWriteOnce",), **fields):
    """A claim and its volume, as a dump has them."""
    metadata = {"uid": f"uid-{name}", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    reference = {"namespace": "default", "name": name, "uid": f"uid-{name}"}
    return [
        claim(name, modes=modes, metadata=metadata, volumeName=f"pv-{name}") | {"status": {"phase": "Bound"}},
        volume(f"pv-{name}", modes=modes, phase="Bound", claimRef=reference, **fields),
    ]


def csi_node(name, count=None, driver=DRIVER, keys=()):
    entry = {"name": driver, "nodeID": name, "topologyKeys": list(keys), "allocatable": {"count": count}}
    return _object("CSINode", name, spec={"drivers": [entry]})


def attachment(name, node):
    spec = {"attacher": DRIVER, "nodeName": node, "source": {"persistentVolumeName": name}}
    return _object("VolumeAttachment", f"{name}-{node}", spec=spec)


def capacity(node, size, of):
    fields = {"storageClassName": of, "capacity": f"{size}Gi", "nodeTopology": {"matchLabels": {HOST: node}}}
    return _object("CSIStorageCapacity", node, **fields)


def tracking_driver():
    return _object("CSIDriver", DRIVER, spec={"storageCapacity": True})


def user(name, *claims, **fields):
    """A pod with these claims."""
    volumes = [{"name": f"v{at}", "persistentVolumeClaim": {"claimName": each}} for at, each in enumerate(claims)]
    return pod(name, **{"cpu": "100m", **fields}, volumes=volumes)


def with_disk(name, source, **fields):
    return pod(name, "100m", volumes=[{"name": "v", **source}], **fields)


def ephemeral(of):
    return {"ephemeral": {"volumeClaimTemplate": {"spec": claim("", of=of)["spec"]}}}
