"""Scenarios from users' files: manifests, dumps and tables of arrivals."""

from workbench.inputs.arrivals import read_table
from workbench.inputs.reader import read

__all__ = ["read", "read_table"]
