"""Scenarios from users' files: manifests, dumps and tables of arrivals."""

from workbench.inputs.reader import read

__all__ = ["read"]
