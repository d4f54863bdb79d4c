"""Rendered people with exact labels, from motion capture on the `anny` mesh.

Three-dimensional points are metres, with Y up and the resting body facing +Z, its left at +X.
"""
