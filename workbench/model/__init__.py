"""Typed Kubernetes objects, and the quantities, selectors and durations inside them."""

__version__ = "0.1.0"
