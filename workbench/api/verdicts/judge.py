"""From the counts in the table of workloads to verdicts with reasons."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import pyarrow as pa

from workbench.api.verdicts import foreign, reasons
from workbench.api.verdicts.doubts import Doubts
from workbench.api.verdicts.reasons import Reason
from workbench.api.verdicts.rollouts import Rollouts, kept_on_purpose
from workbench.api.verdicts.summary import endings
from workbench.api.verdicts.words import some
from workbench.model.admission import was_admitted
from workbench.model.kinds import Key, make_key
from workbench.model.kueue import QUEUE_NAME
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.tables import SCHEMAS
from workbench.model.units import SECOND, counted
from workbench.model.verdicts import Row
from workbench.model.workloads import DRAIN, LOST
from workbench.sim.apiserver import ApiServer, pod_key
from workbench.sim.controllers.directory import key, node_key, owner_key
from workbench.sim.jobs.gatekeeper import Obstacle
from workbench.sim.world import World

_LONGEST_CHAIN = 10
_LOSSES = ("preempted", "evicted", "failed")
_HELD = "not admitted: "


def top_owner(api: ApiServer, name: Key) -> Key:
    """The object itself, or its owner's owner and so on, as far as the input has them."""
    for _ in range(_LONGEST_CHAIN):
        found = api.objects.get(name[0], {}).get(name)
        if not (isinstance(found, Resource) and found.metadata.owner):
            break
        name = owner_key(found)
    return name


def row_key(row: Row) -> Key:
    namespace, _, name = row["workload"].partition("/")
    return make_key(row["kind"], namespace, name)


def blank_row(name: Key, created: float, verdict: str = "ok", **fields: object) -> Row:
    own = {"kind": name[0], "workload": "/".join(name[1:]), "verdict": verdict, "created": created}
    return dict.fromkeys(SCHEMAS["workloads"].names) | {"desired": 0, "ready": 0} | own | fields


class Judge:
    """It looks at the world as it is now, and changes nothing."""

    def __init__(self, world: World, tables: Mapping[str, pa.Table], config: Manifest | None) -> None:
        self._world, self._api, self._tables = world, world.api, tables
        self._doubts, self._rollouts = Doubts(world.api, config), Rollouts(world)

    def workloads(self) -> pa.Table:
        tables = self._tables
        rows = tables["workloads"].to_pylist()
        rows += self._cron_jobs(rows)
        lost = endings(tables, *_LOSSES) if any(row["verdict"] == "failed" for row in rows) else Counter()
        for row in rows:
            name = row_key(row)
            if row["verdict"] == "unknown" and self._is_past_its_queue(row, name):
                row |= {"verdict": "ok", "reason": None}
            if row["verdict"] == "failed":
                job = self._api.get(name) if name[0] == "Job" else None
                own = +Counter({how: lost["/".join(name), how] for how in _LOSSES})
                own.update(pod.end_reason for pod in self._pods.get(name, ()) if pod.end_reason in _LOSSES)
                _tell(row, [reasons.failed(job, row["reason"], own)])
            elif row["verdict"] == "unknown" or (row["reason"] or "").startswith(_HELD):
                row["cause"] = "job queue"
            elif row["finished"] is None or (name[0] == "CronJob" and name in self._refusals):
                self._judge(row, name)
        rows += self._foreign(rows)
        return pa.Table.from_pylist(sorted(rows, key=lambda row: row["created"]), SCHEMAS["workloads"])

    def lone_pods(self) -> list[Row]:
        """A row, as for a workload, for each pod that has no owner and has not ended of itself."""
        rows = {}
        for pod in self._world.recorder.pods.values():
            if pod.signature.owner or pod.end_reason not in (None, "preempted", "evicted"):
                continue
            ready = self._is_ready(pod) and not pod.end_reason
            row = rows[pod_key(pod)] = blank_row(pod_key(pod), pod.created, desired=1, ready=int(ready))
            if pod.end_reason:
                cause = "preemption" if pod.end_reason == "preempted" else "eviction"
                self._settle(row, [Reason(cause, f"It is {pod.end_reason}, and no owner makes it again.")])
            elif not ready:
                self._settle(row, list(self._about([pod])))
        for name, message in self._api.refusals.items():
            if name[0] == "Pod" and name not in rows:
                rows[name] = blank_row(name, self._world.clock.now / SECOND, desired=1)
                self._settle(rows[name], [reasons.refused(message)])
        return list(rows.values())

    def _unlisted(self, rows: list[Row], kinds: Iterable[str]) -> list[Resource]:
        """The top-level objects of these kinds that have no row, since they have had no pod."""
        found = [each for kind in kinds for each in self._api.objects.get(kind, {}).values() if not each.metadata.owner]
        listed = set(map(row_key, rows)) if found else set()
        return [each for each in found if key(each) not in listed]

    def _cron_jobs(self, rows: list[Row]) -> list[Row]:
        names = map(key, self._unlisted(rows, ["CronJob"]))
        return [blank_row(name, self._world.owners.created(name), reason="it has had no Job") for name in names]

    def _foreign(self, rows: list[Row]) -> list[Row]:
        return [
            blank_row(key(each), self._world.owners.created(key(each)), desired=foreign.replicas(each))
            | foreign.unplayed(each.kind)
            for each in self._unlisted(rows, filter(foreign.is_foreign, self._api.objects))
            if foreign.asks_for_pods(each, foreign.SURE_SIGNS)
        ]

    @cached_property
    def _pods(self) -> Mapping[Key, list[Pod]]:
        """Those that are not finished, by top-level owner."""
        by_owner: defaultdict[Key, list[Pod]] = defaultdict(list)
        for pod in self._api.pods.values():
            if pod.signature.owner and not pod.finished and pod.uid not in self._world.context.directory.disowned:
                by_owner[owner_key(pod)].append(pod)
        by_top: defaultdict[Key, list[Pod]] = defaultdict(list)
        for name, pods in by_owner.items():
            by_top[top_owner(self._api, name)] += pods
        return by_top

    @cached_property
    def _nodes_served(self) -> Mapping[Key, set[str]]:
        """For each owner, the nodes that are still there of those that ever had a pod of its."""
        served: defaultdict[Key, set[str]] = defaultdict(set)
        for pod in self._world.recorder.pods.values():
            if pod.node_name and self._api.get(node_key(pod.node_name)):
                served[owner_key(pod)].add(pod.node_name)
        return served

    @cached_property
    def _refusals(self) -> Mapping[Key, str]:
        return {top_owner(self._api, name): message for name, message in self._api.refusals.items()}

    @cached_property
    def _held(self) -> Mapping[int, Obstacle]:
        """What a queue of jobs says of each pod that it keeps from the scheduler."""
        return {uid: found for job, found in self._world.jobs.obstacles().items() for uid in job.pods}

    @cached_property
    def _marked(self) -> Mapping[str, set[str]]:
        """The nodes that are lost, and those that are being drained."""
        nodes = self._api.objects["Node"].values()
        return {mark: {node.name for node in nodes if mark in node.annotations} for mark in (LOST, DRAIN)}

    def _is_ready(self, pod: Pod) -> bool:
        """A pod on a lost node serves nobody, even before Kubernetes has noticed."""
        return self._world.context.directory.is_ready(pod) and pod.node_name not in self._marked[LOST]

    def _is_past_its_queue(self, row: Row, name: Key) -> bool:
        """For a kind that our Kueue does not admit: whether the real one did, or each pod is queued by itself."""
        pods, queues = self._pods.get(name, ()), bool(self._world.jobs.gatekeeper)
        past = (was_admitted(pod.written) or (queues and QUEUE_NAME in pod.labels) for pod in pods)
        return bool(pods) and all(past) and not (row["reason"] or "").startswith(_HELD)

    def _judge(self, row: Row, name: Key) -> None:
        owner, pods = self._api.objects.get(name[0], {}).get(name), self._pods.get(name, [])
        owner = owner if isinstance(owner, Resource) else None
        pods = self._count_wanted(row, name, owner, pods)
        active = [pod for pod in pods if not pod.terminating]
        unready = [pod for pod in active if not self._is_ready(pod)]
        row["ready"] = len(active) - len(unready)
        outdated = self._rollouts.outdated(owner, active) if owner else []
        notes = list(self._held_drains(active)) if self._marked[DRAIN] else []
        if owner and outdated and (setting := kept_on_purpose(owner, outdated)):
            notes.append(Reason("old pods", f"{counted(len(outdated), 'pod')} kept the old template, since {setting}."))
            outdated = []
        # A reason that goes with `ok`, such as that it is suspended, excuses the pods that it lacks.
        lacks = row["ready"] < row["desired"] and not row["reason"]
        if row["verdict"] == "ok" and not (unready or outdated or lacks or name in self._refusals):
            _tell(row, notes)
            return
        found = [reasons.refused(self._refusals[name])] if name in self._refusals else []
        leaving = [pod for pod in pods if pod.terminating and len(active) < row["desired"]]
        found += self._about(unready + leaving)
        lead = ""
        if owner and outdated:
            state = "paused" if owner.spec.get("paused") else "stuck" if _stands(found) else "under way"
            lead = f"Its rollout is {state}: {counted(len(outdated), 'pod')} still of an old template."
        if not found:
            found, lead = [self._otherwise(row, owner, lead)], ""
        self._settle(row, found, lead, notes, scales=not outdated)

    def _count_wanted(self, row: Row, name: Key, owner: Resource | None, pods: list[Pod]) -> list[Pod]:
        """Set `desired` where its pods' history does not tell it. Gives those of the pods that count."""
        nodes = self._rollouts.wanted_nodes(owner) if owner else None
        if owner is None and name[0] == "DaemonSet":
            nodes = self._nodes_served.get(name, set()) - self._marked[LOST]
            row["desired"] = len(nodes) + sum(not pod.node_name for pod in pods)
        elif nodes is not None:
            row["desired"] = len(nodes)
        elif owner and (replicas := foreign.replicas(owner)):
            row["desired"] = replicas
        else:
            return pods
        row |= {"verdict": "ok", "reason": None}
        return [pod for pod in pods if nodes is None or not pod.node_name or pod.node_name in nodes]

    def _about(self, unready: Sequence[Pod]) -> Iterator[Reason]:
        pending = [pod for pod in unready if not pod.node_name]
        if held := [self._held[pod.uid] for pod in pending if pod.uid in self._held]:
            doubt = "Kueue may admit it by a feature that we lack" if held[0].unknown else None
            yield Reason("job queue", f"{counted(len(held), 'pod')} {_HELD}{held[0].message}.", doubt)
            pending = [pod for pod in pending if pod.uid not in self._held]
        yield from reasons.about_pending(self._world, self._doubts, pending)
        yield from reasons.about_bound(self._world, [pod for pod in unready if pod.node_name])

    def _otherwise(self, row: Row, owner: Resource | None, lead: str) -> Reason:
        """No pod shows what is wrong."""
        if lead:
            return Reason("rollout", lead)
        if not self._world.controllers:
            return Reason("no controllers", "No controller runs, so its pods are not made.")
        if owner and owner.kind == "Job" and owner.typed.spec.managed_elsewhere:
            return Reason("unknown controller", "Its pods are not made.", f"{owner.spec['managedBy']} manages it")
        if owner is None or owner.kind not in foreign.MODELLED:
            return Reason("unknown controller", "A pod is missing.", f"the controller of the {row['kind']} may make it")
        return Reason("not yet made", "Its controller has not made the next pod yet.")

    def _settle(
        self, row: Row, found: list[Reason], lead: str = "", notes: Sequence[Reason] = (), *, scales: bool = False
    ) -> None:
        """One reason that nothing could do away with makes it short."""
        doubt = found[0].doubt if all(each.doubt for each in found) else None
        if scales and not doubt:
            lacks_room = all(each.cause.startswith("too little") for each in found)
            doubt = self._doubts.about_size(row_key(row), row["desired"], row["ready"], lacks_room=lacks_room)
        row["verdict"] = "unknown" if doubt else "short"
        _tell(row, [*found, *notes], f"Not modelled: {doubt}. Without that:" if doubt else "", lead)

    def _held_drains(self, pods: Sequence[Pod]) -> Iterator[Reason]:
        held = [pod for pod in pods if pod.node_name in self._marked[DRAIN] and owner_key(pod)[0] != "DaemonSet"]
        budgets = [
            each
            for each in (self._api.objects["PodDisruptionBudget"].values() if held else ())
            if each.namespace == held[0].namespace
            and each.typed.spec.selector is not None
            and each.typed.spec.selector.matches(held[0].labels)
        ]
        for budget in budgets:
            if len(budgets) > 1 or not budget.status.get("disruptionsAllowed"):
                rule = [
                    f" ({name} {budget.spec[name]})"
                    for name in ("minAvailable", "maxUnavailable")
                    if name in budget.spec
                ]
                nodes = some(list(dict.fromkeys(str(pod.node_name) for pod in held)))
                yield Reason("budget", f"PodDisruptionBudget {budget.name}{''.join(rule)} blocks the drain of {nodes}.")


def _stands(found: Sequence[Reason]) -> bool:
    """Whether time alone will not help."""
    return any(each.cause not in ("not yet placed", "starting", "terminating") for each in found)


def _tell(row: Row, found: Sequence[Reason], *leads: str) -> None:
    if found:
        row["cause"], row["reason"] = found[0].cause, " ".join(filter(None, [*leads, *(each.text for each in found)]))
