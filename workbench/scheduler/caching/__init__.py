"""Shares work between pods of one signature. It wraps the plugins and the algorithm, and changes no result.

Each plugin declares what its answers depend on. ``docs/performance.md`` says what each technique gains.
"""
