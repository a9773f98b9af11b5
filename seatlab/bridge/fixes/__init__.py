"""Mend what stock oTree gets wrong or leaves unsafe."""
