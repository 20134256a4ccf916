"""Joins a policy to the engine, and tables to their analysis and views."""
