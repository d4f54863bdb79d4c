"""The 3D upper-body model of Taycher and Darrell (the tracking paper)."""
