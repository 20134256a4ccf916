"""Notebooks as reports: executed headlessly, with their provenance, as one HTML file."""
