"""Checks on real kinds and sizes of file."""
