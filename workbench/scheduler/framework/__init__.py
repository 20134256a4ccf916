"""The extension points, and how each runs its plugins. ``interface.py`` has all that a plugin may import.

Upstream: framework, with framework/runtime.
"""
