"""The controllers: what makes pods, replaces them and evicts them. ``docs/controllers.md`` describes each."""
