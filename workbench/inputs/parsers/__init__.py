"""Readers of YAML, JSON and tables. They know nothing of Kubernetes."""
