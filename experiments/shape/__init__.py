"""Training and measuring the whole-body model."""
