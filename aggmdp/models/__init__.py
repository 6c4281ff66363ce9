"""The published models, written from their equations, and random ones."""

from .decline import deterioration, exact_deterioration, random_deterioration, random_dfr

__all__ = ["deterioration", "exact_deterioration", "random_deterioration", "random_dfr"]
