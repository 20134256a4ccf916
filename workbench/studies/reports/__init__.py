"""Notebooks as reports: executed headlessly, with their provenance, as one HTML file."""

from workbench.studies.reports.provenance import provenance

__all__ = ["provenance"]
