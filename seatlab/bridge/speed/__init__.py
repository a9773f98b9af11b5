"""Spare oTree work. None of this may change a page or a value."""
