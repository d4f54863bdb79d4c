"""Training and scoring of the learned cue."""
