"""Prints pip constraints that hold each dependency at its declared lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    name, bound = requirement.split(">=")
    print(f"{re.sub(r'[][].*', '', name)}=={bound}")
