"""Timing the product beside its peers."""
