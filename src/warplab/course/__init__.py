"""Exercises, their checks, and what an instructor needs to mark them."""
