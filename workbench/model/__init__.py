"""Typed Kubernetes objects, and the quantities, selectors and durations inside them."""

from importlib.util import find_spec

__version__ = "0.1.0"
BUILD = "compiled" if find_spec("workbench.core__mypyc") else "pure Python"
