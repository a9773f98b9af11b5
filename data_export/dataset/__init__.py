"""The dataset's columns, and writing and loading it."""
