"""Readers of YAML, JSON and delimited text. They know nothing of Kubernetes."""
