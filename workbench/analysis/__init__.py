"""Measures and statistics, from a run's tables."""
