"""Typed Kubernetes objects, and the quantities, selectors and durations inside them."""
