"""Analyses of datasets. Each is a function that returns a data frame; docs/analysis.md lists them.

The loose modules are the general methods. A folder holds one game or paper: its analysis, its published
figures, and what it adds to the report (`section.py` for a whole section, `parts.py` for parts of one).
"""
