"""This Python environment, in a form that pip can build again elsewhere."""

import base64
import hashlib
import io
import json
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from importlib.metadata import Distribution, PackageNotFoundError, distribution, packages_distributions, requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import workbench
from workbench.studies.reports.origins import files_in

NAME = "kube-scheduler-workbench"
_STEM = f"{NAME.replace('-', '_')}-{workbench.__version__}"
WHEEL = f"{_STEM}-py3-none-any.whl"
_CHECKER = "nbval>=0.11"


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same bytes. A name that ends in a slash is a folder."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o40755 if entry.is_dir() else 0o100644) << 16
            writer.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def wheel() -> bytes:
    """The running package, edits included. An installed one has no build files, so this uses none."""
    package, info = Path(workbench.__file__).parent, f"{_STEM}.dist-info"
    files = {
        file.relative_to(package.parent).as_posix(): file.read_bytes()
        for file in files_in(package)
        if file.suffix not in (".so", ".pyd") and not file.is_relative_to(package / "shipped")
    }
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires(NAME) or () if "extra ==" not in each)
    texts = {
        "METADATA": f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {workbench.__version__}\n{needs}",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: workbench\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nworkbench = workbench.cli:main\n",
    }
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    record = "".join(f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items())
    return zipped(files | {f"{info}/RECORD": f"{record}{info}/RECORD,,\n".encode()})


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def pinned(imported: Iterable[str]) -> list[str]:
    """The installed versions of this package's dependencies, of nbval, of these modules, and of all that those need."""
    providers = packages_distributions()
    waiting = [Requirement(each) for each in (NAME, _CHECKER, *(n for top in imported for n in providers.get(top, ())))]
    pins: dict[str, str] = {}
    seen: set[tuple[str, str]] = set()
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        try:
            found = distribution(name)
        except PackageNotFoundError:
            pins[name] = f"{name}{wanted.specifier}"
            continue
        for extra in {"", *wanted.extras} - {extra for each, extra in seen if each == name}:
            seen.add((name, extra))
            needs = map(Requirement, found.requires or ())
            waiting += [each for each in needs if not each.marker or each.marker.evaluate({"extra": extra})]
        if name not in (NAME, *pins) and _is_for_an_index(found):
            pins[name] = f"{name}=={found.version}"
    return sorted(pins.values())


def _is_for_an_index(found: Distribution) -> bool:
    """An editable install is the user's own module, and travels as files."""
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        return False
    if origin and (found.read_text("INSTALLER") or "").strip() != "conda":
        warnings.warn(f"{found.name} was not installed from an index, so a reviewer may not find it", stacklevel=1)
    return True
