"""DefaultPreemption's choice of victims for one pod, where pod groups are among them."""

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import Array, Diagnosis, Handle, Status, Victim


def select_victims(pod: Pod, diagnosis: Diagnosis, rows: Array, handle: Handle) -> list[list[Victim] | Status]:
    """For each node: whom to evict, or its refusal even when empty. All nodes go through each round together.

    Upstream: default_preemption.go, SelectVictimsOnNode.
    """
    trial = diagnosis.nodes.what_if(rows)
    names = trial.names
    lines = [Victim.among(node.pods, pod.priority, handle) for node in trial]

    def move(position: int, victim: Victim, *, back: bool) -> None:
        for other in victim.pods:
            if other.node_name == names[position]:
                (trial.add if back else trial.remove)(position, other)

    for position, line in enumerate(lines):
        for victim in line:
            move(position, victim, back=False)
    refused = diagnosis.retry(trial).statuses()
    hopeful = [position for position in range(len(rows)) if position not in refused]
    evicted: list[list[Victim]] = [[] for _ in lines]
    for turn in range(max((len(lines[position]) for position in hopeful), default=0)):
        returning = np.array([position for position in hopeful if turn < len(lines[position])])
        for position in returning.tolist():
            move(position, lines[position][turn], back=True)
        for position in returning[~diagnosis.retry(trial).feasible[returning]].tolist():
            move(position, lines[position][turn], back=False)
            evicted[position].append(lines[position][turn])
    return [
        refused[position][1] if line and position in refused else evicted[position]
        for position, line in enumerate(lines)
    ]
