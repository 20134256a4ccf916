"""With ``WORKBENCH_COMPILE=1``, a wheel also gets the core compiled by mypyc, from the same source."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What users subclass, or call with values of their own, stays Python: plugins, stock rules, Pod, Nodes and so on.
# So does a dataclass of switches with a Literal among them, since mypyc drops the choices from its fields.
COMPILED = {
    "scheduler": "client costs environment event_handlers profiles schedule_one",
    "scheduler/cache": "cache columns memos rows summaries tags terms",
    "scheduler/caching": "algorithm loads plugins",
    "scheduler/framework": "binding diagnosis events filtering outcome preemption profile scoring search waiting_pods",
    "scheduler/queue": "heap hints pod_group_queue queued_pod rules scheduling_queue ticker unschedulable_pods",
    "sim": "apiserver clock journal kubelet player quiescence recorder world",
}
SETUP = """import sys
from mypyc.build import mypycify
from setuptools import setup

options = ["--ignore-missing-imports", "--follow-imports=silent"]
modules = mypycify([*options, *sys.argv[1:]], opt_level="2", debug_level="0", group_name="workbench.core")
setup(packages=[], ext_modules=modules, script_args=["--quiet", "build_ext", "--build-lib", "compiled"])
"""


class CompileHook(BuildHookInterface):
    wanted = os.environ.get("WORKBENCH_COMPILE") == "1"

    def dependencies(self):
        return ["mypy>=2.5", "numpy", "pydantic", "setuptools"] if self.wanted else []

    def initialize(self, version, build_data):
        if not self.wanted:
            return
        if version == "editable":
            raise RuntimeError("WORKBENCH_COMPILE=1 needs a plain install: compiled code would hide your edits")
        self.scratch = Path(tempfile.mkdtemp())
        # Without the list of public names, mypy need not read the libraries that the core never imports.
        skipped = shutil.ignore_patterns("__pycache__", "__init__.pyi")
        shutil.copytree(Path(self.root, "workbench"), self.scratch / "workbench", ignore=skipped)
        files = [f"workbench/{folder}/{name}.py" for folder, names in COMPILED.items() for name in names.split()]
        subprocess.run([sys.executable, "-c", SETUP, *files], cwd=self.scratch, check=True)
        built = self.scratch / "compiled"
        for file in built.rglob("*.*"):
            build_data["force_include"][str(file)] = file.relative_to(built).as_posix()
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version, build_data, artifact_path):
        if self.wanted:
            shutil.rmtree(self.scratch)
