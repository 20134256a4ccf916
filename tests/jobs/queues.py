"""Short ways to write Kueue's objects."""

import builders

import workbench as wb

K = "kueue.x-k8s.io"


def kueue(kind, name, namespace=None, version="v1beta2", **spec):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": f"{K}/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def config(version="v1beta2", **fields):
    return {"apiVersion": f"config.{K}/{version}", "kind": "Configuration", **fields}


def groups(quotas, **limits):
    """From the cpus of the flavor ``plain``, or of each flavor by name."""
    quotas = quotas if isinstance(quotas, dict) else {"plain": quotas}
    flavors = [
        {"name": name, "resources": [{"name": "cpu", "nominalQuota": n, **limits}]} for name, n in quotas.items()
    ]
    return [{"coveredResources": ["cpu"], "flavors": flavors}]


def team(name, quotas, limits=None, version="v1beta2", **spec):
    """A ClusterQueue, and the default LocalQueue of the namespace of its name."""
    spec = {"namespaceSelector": {}, "resourceGroups": groups(quotas, **limits or {}), **spec}
    return [
        kueue("ClusterQueue", name, None, version, **spec),
        kueue("LocalQueue", "default", name, version, clusterQueue=name),
    ]


def tenant_of(name, cpus):
    return [kueue("ResourceFlavor", "plain"), *team(name, cpus)]


def job(name, cpu=1, priority=0, queue=None, spec=None, **options):
    """``name`` is ``namespace/name``."""
    tenant, name = name.split("/")
    spec = {"priority": priority, "terminationGracePeriodSeconds": 0, **(spec or {})}
    return wb.job(name, cpu=cpu, tenant=tenant, labels={f"{K}/queue-name": queue or "default"}, spec=spec, **options)


def in_turn(*manifests):
    return [builders.create(10 * turn, each) for turn, each in enumerate(manifests, 1)]


def play(objects, events=(), until=None, cpus=1000, **switches):
    cluster = [builders.node(cpu=cpus), kueue("ResourceFlavor", "plain")]
    return wb.simulate(wb.Scenario([*cluster, *objects], events, until), wb.Policy.kubernetes().replace(**switches))


def running(run):
    return sorted(run.jobs.job[run.jobs.state == "running"])


def of(run, name):
    return run.jobs.set_index("job").loc[name]


def admissions(run, name):
    states = run.job_states
    return states[(states.job == name) & (states.state == "starting")]
