"""The strategic merge patch, which is what ``kubectl patch`` and ``kubectl apply`` send."""

from contextlib import suppress
from typing import Any

from workbench.model.errors import InputError, suggest
from workbench.model.podspec import CONTAINER_LISTS
from workbench.model.schema import Manifest
from workbench.model.units import thousandths

# The lists that are merged, and the field by which their items pair off. Any other list is replaced.
_MERGE_KEYS = {
    **dict.fromkeys(["containers", "initContainers", "ephemeralContainers", "env", "imagePullSecrets"], "name"),
    **dict.fromkeys(["drivers", "resourceClaims", "schedulingGates", "volumes"], "name"),
    **dict.fromkeys(["addresses", "conditions"], "type"),
    "hostAliases": "ip",
    "ownerReferences": "uid",
    "ports": "containerPort",
    "topologySpreadConstraints": "topologyKey",
    "volumeDevices": "devicePath",
    "volumeMounts": "mountPath",
}
_SETS = ("finalizers", "podCIDRs")
_ORDER, _REMOVE = "$setElementOrder/", "$deleteFromPrimitiveList/"


def strategic_merge(target: Manifest, patch: Manifest) -> Manifest:
    """The patched object. Containers, volumes and the like are merged by name, and ``$patch`` directives are followed.

    >>> pod = {"containers": [{"name": "app", "image": "app:1"}, {"name": "proxy", "image": "proxy:1"}]}
    >>> strategic_merge(pod, {"containers": [{"name": "proxy", "image": "proxy:2"}]})
    {'containers': [{'name': 'app', 'image': 'app:1'}, {'name': 'proxy', 'image': 'proxy:2'}]}
    """
    return _merge_maps(target, patch, "")


def three_way_merge(live: Manifest, last: Manifest, wanted: Manifest) -> Manifest:
    """What was applied last and is no longer wanted goes. What others have set stays.

    >>> three_way_merge({"replicas": 5, "paused": True}, {"paused": True}, {"minReadySeconds": 9})
    {'replicas': 5, 'minReadySeconds': 9}
    """
    return strategic_merge(_without_dropped(live, last, wanted, ""), wanted)


def _without_dropped(live: Any, last: Any, wanted: Any, field: str) -> Any:
    sides = live, last, wanted
    if all(isinstance(each, dict) for each in sides):
        kept = (name for name in live if name in wanted or name not in last)
        return {name: _without_dropped(live[name], last.get(name), wanted.get(name), name) for name in kept}
    if (key := _MERGE_KEYS.get(field)) and all(isinstance(each, list) for each in sides):
        by_key = [{str(item.get(key)): item for item in each if isinstance(item, dict)} for each in sides]
        return list(_without_dropped(by_key[0], by_key[1], by_key[2], "").values())
    return live


def as_merge_patch(before: Manifest, after: Manifest) -> Manifest:
    """The JSON merge patch that turns one object into the other.

    >>> as_merge_patch({"a": 1, "b": {"c": 2, "d": 3}}, {"b": {"c": 2, "d": 4}})
    {'a': None, 'b': {'d': 4}}
    """
    patch: Manifest = {name: None for name in before if name not in after}
    for name, new in after.items():
        if (old := before.get(name)) != new:
            patch[name] = as_merge_patch(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
    return patch


def _directive(patch: object, path: str) -> str | None:
    directive = patch.get("$patch") if isinstance(patch, dict) else None
    if directive not in (None, "delete", "replace"):
        raise InputError(f"{path}$patch: expected delete or replace, not {directive!r}")
    return directive


def _listed(fields: Manifest, name: str, path: str) -> list[Any]:
    if not isinstance(fields.get(name), list | None):
        raise InputError(f"{path}{name}: expected a list")
    return fields.get(name) or []


def _merge_maps(target: object, patch: Manifest, path: str) -> Manifest:
    if (directive := _directive(patch, path)) == "delete":
        return {}
    merged = dict(target) if isinstance(target, dict) and directive is None else {}
    if "$retainKeys" in patch:
        merged = {name: value for name, value in merged.items() if name in _listed(patch, "$retainKeys", path)}
    for name, value in patch.items():
        field = name.removeprefix(_ORDER).removeprefix(_REMOVE)
        if value is None:
            merged.pop(name, None)
        elif field in _MERGE_KEYS or field in _SETS:
            if name == field or (field not in patch and merged.get(field)):
                merged[field] = _merge_lists(merged, patch, field, path)
        elif not name.startswith("$") and not _is_respelt(merged.get(name), value, path):
            merged[name] = _merge_maps(merged.get(name), value, f"{path}{name}.") if isinstance(value, dict) else value
    return merged


def _is_respelt(old: Any, new: Any, path: str) -> bool:
    """To the API server a request of 1 and one of 1000m are the same, and that starts no rollout."""
    with suppress(InputError):
        return path.endswith((".requests.", ".limits.")) and old is not None and thousandths(old) == thousandths(new)
    return False


def _merge_lists(target: Manifest, patch: Manifest, field: str, path: str) -> Any:
    if not isinstance(patch.get(field, []), list):
        return patch[field]  # such as a label that happens to be called env
    old, changes = _listed(target, field, path), _listed(patch, field, path)
    if field in _SETS:
        removed = _listed(patch, _REMOVE + field, path)
        return [each for each in (*changes, *(each for each in old if each not in changes)) if each not in removed]
    key = "port" if (path, field) == ("spec.", "ports") else _MERGE_KEYS[field]
    if {"$patch": "replace"} in changes:
        return [each for each in changes if each != {"$patch": "replace"}]
    items, names = list(old), [each.get(key) if isinstance(each, dict) else None for each in old]
    touched: list[int] = []
    for index, change in enumerate(changes):
        where = f"{path}{field}[{index}]."
        if not isinstance(change, dict) or change.get(key) is None:
            raise InputError(f"{where}{key}: this field is required, to tell which item the patch is for")
        if _directive(change, where) == "delete":
            items = [None if name == change[key] else each for name, each in zip(names, items, strict=True)]
            continue
        if change[key] not in names:
            if field in CONTAINER_LISTS and not change.get("image"):
                known = (
                    suggest(change[key], list(map(str, names))) or f"; it has {', '.join(map(str, names)) or 'none'}"
                )
                raise InputError(f"{where}image: a new container needs one, and none is named {change[key]!r}{known}")
            names.append(change[key])
            items.append(None)
        place = names.index(change[key])
        items[place] = _merge_maps(items[place], change, where)
        touched.append(place)
    if order := _listed(patch, _ORDER + field, path):
        touched = [names.index(each.get(key)) for each in order if isinstance(each, dict) and each.get(key) in names]
    return [items[place] for place in _in_order(touched, len(old), len(items)) if items[place] is not None]


def _in_order(touched: list[int], old: int, total: int) -> list[int]:
    """Places in a list whose first ``old`` items were there before. Those that the patch names come in its order."""
    others = [place for place in range(total) if place not in touched]
    order = []
    for place in dict.fromkeys(touched):
        while others and others[0] < place < old:
            order.append(others.pop(0))
        order.append(place)
    return order + others
