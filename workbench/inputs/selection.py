"""Part of a dump, chosen by namespace and label."""

from collections.abc import Iterable

from workbench.inputs.catalogue import CONTROLLERS
from workbench.model.errors import InputError, suggest
from workbench.model.kinds import Key, finished, key_of, part, parts
from workbench.model.operators import MAKES_WORKLOADS
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.selectors import LabelSelector
from workbench.model.units import go_duration

NOT_CHOSEN_NOMINEES = "not_chosen_nominees"
"""In a scenario's ``about``: the pending pods that stay only since room on a node is set aside for them."""
_CHOSEN_KINDS = {"Pod", *CONTROLLERS, *MAKES_WORKLOADS}


def choose(
    scenario: Scenario, namespaces: Iterable[str], labels: LabelSelector, *, keep_running: bool, history: bool
) -> tuple[Scenario, set[Key]]:
    """The scenario without the other pods and controllers, and those of them that stay since they hold room.

    With ``history`` the dump will be replayed. Objects of other kinds take no room, and all stay.
    """
    wanted = set(namespaces)
    made = [*scenario.objects, *(each.body for each in scenario.events if each.verb == "create")]
    workloads = {key_of(each): each for each in made if each["kind"] in _CHOSEN_KINDS}
    present = sorted({key[1] for key in workloads})
    for name in sorted(wanted.difference(present)):
        raise InputError(f"namespace: no pod or controller of the input is in {name!r}{suggest(name, present)}")
    others = {
        key: each
        for key, each in workloads.items()
        if (wanted and key[1] not in wanted) or not any(map(labels.matches, _pod_labels(each) or [{}]))
    }
    if len(others) == len(workloads):
        raise InputError("selector: no pod or controller of the input has these labels")
    staying = {key_of(each) for each in made if keep_running and _holds_room(each, history)} & others.keys()
    nominated = sorted("/".join(key[1:]) for key in staying if not part(others[key], "spec").get("nodeName"))
    staying |= _keepers(others, staying)
    gone = others.keys() - staying
    objects = [each for each in scenario.objects if key_of(each) not in gone]
    events = [each for each in scenario.events if each.key not in gone]
    about = {NOT_CHOSEN_NOMINEES: nominated} if nominated else {}
    return rebuilt(scenario, objects, events, not_chosen=len(gone), **about), staying


def _keepers(others: dict[Key, Manifest], holding: set[Key]) -> set[Key]:
    """The controllers that replace these pods if they are evicted. One with a pod left out would make that anew."""
    tops = {key: _top_owner(key, others) for key in others}
    waiting = (key for key, each in others.items() if key[0] == "Pod" and key not in holding and not finished(each))
    whole = {tops[key] for key in holding} - {tops[key] for key in waiting}
    return {key for key, top in tops.items() if key[0] != "Pod" and top in whole}


def _top_owner(key: Key, objects: dict[Key, Manifest]) -> Key:
    for _ in ("its workers' set", "their leader", "its set", "its top owner"):
        references = parts(part(objects[key], "metadata"), "ownerReferences")
        owners = ((str(each.get("kind")), key[1], str(each.get("name"))) for each in references)
        key = next((each for each in owners if each in objects), key)
    return key


def _pod_labels(fields: object) -> list[Manifest]:
    """A controller goes by the labels of its pod templates, so that it and its pods are chosen together."""
    if not isinstance(fields, dict | list):
        return []
    if "containers" in part(fields, "spec"):
        return [part(fields, "metadata", "labels")]
    return [
        labels for each in (fields.values() if isinstance(fields, dict) else fields) for labels in _pod_labels(each)
    ]


def _holds_room(pod: Manifest, history: bool) -> bool:
    bound = bool(part(pod, "spec").get("nodeName"))
    if history:
        return bound
    return not finished(pod) and (bound or bool(part(pod, "status").get("nominatedNodeName")))


def rebuilt(scenario: Scenario, objects: list[Manifest], events: list[Change], **about: object) -> Scenario:
    until = None if scenario.until_ns is None else go_duration(scenario.until_ns)
    return Scenario(objects, events, until, config=scenario.config, about=scenario.about | about)
