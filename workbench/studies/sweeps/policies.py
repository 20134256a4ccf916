"""A grid of policies on one workload, as a function of the point."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from workbench.api.policy import Policy
from workbench.api.simulation import simulate
from workbench.model.errors import InputError, suggest
from workbench.model.scenario import Scenario
from workbench.studies.sweeps.grid import Grid, Point, axes_of, points_of
from workbench.studies.sweeps.jobs import FunctionJob


class PolicyJob(FunctionJob):
    """A simulation for each point."""

    def __init__(
        self, workload: Scenario | Callable[..., Scenario], policy: Policy | Mapping[str, Policy] | None
    ) -> None:
        if policy is None:
            policy = Policy.for_scenario(workload) if isinstance(workload, Scenario) else Policy.kubernetes()
        named = policy if isinstance(policy, Mapping) else {"": policy}
        if not all(isinstance(each, Policy) for each in named.values()):
            raise InputError(f"policy: expected a Policy, or a map of names and policies, not {policy!r}")
        self._trial = _Trial(workload, dict(named))
        self._axis = {"policy": list(policy)} if isinstance(policy, Mapping) else {}
        super().__init__(self._trial)
        self.title = "policies"

    def points(self, grid: Grid) -> list[Point]:
        if "policy" in grid:
            raise InputError("name the policies outside the grid, as policy={'a': ..., 'b': ...}")
        axes = axes_of({**self._axis, **grid})
        self._trial.check_names(axes)
        points = points_of(axes, 100_000)
        for each in points_of({name: axes[name] for name in axes if self._trial.is_for_policy(name)}, len(points)):
            self._trial.policy(each)
        return points


class _Trial:
    def __init__(self, workload: Scenario | Callable[..., Scenario], policies: dict[str, Policy]) -> None:
        self._workload, self._policies = workload, policies
        parameters = inspect.signature(workload).parameters if callable(workload) else {}
        self._named, self._switches = set(parameters), {"policy", *Policy.kubernetes().switches}
        self._takes_more = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    def _is_for_workload(self, name: str) -> bool:
        return (name in self._named or self._takes_more) and name not in self._switches

    def check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name == "release" and self.is_for_policy(name):
                raise InputError("release is no switch; write policy={'1.30': wb.Policy.kubernetes('1.30'), ...}")
            if self._named and name not in self._switches and self.is_for_policy(name):
                hint = suggest(name, sorted({"seed", *self._named, *self._switches}))
                raise InputError(f"there is no switch, and no parameter of the workload, {name!r}{hint}")

    def is_for_policy(self, name: str) -> bool:
        return name != "seed" and not self._is_for_workload(name)

    def policy(self, point: Point) -> Policy:
        switches = {name: each for name, each in point.items() if self.is_for_policy(name)}
        return self._policies[switches.pop("policy", "")].replace(**switches)

    def __call__(self, **point: Any) -> dict[str, Any]:
        scenario = self._workload
        if callable(scenario):
            scenario = scenario(**{name: each for name, each in point.items() if self._is_for_workload(name)})
        policy = self.policy(point)
        measures = dict(simulate(scenario, policy, seed=point.get("seed", 0)).measures().items())
        return {"unreal": ", ".join(unreal), **measures} if (unreal := policy.unreal()) else measures
