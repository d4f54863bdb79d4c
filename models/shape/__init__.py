"""The whole-body contour model of Zhang, Collins and Liu (the shape paper)."""
