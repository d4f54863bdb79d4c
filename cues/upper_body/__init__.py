"""The tracker's cues, and finding the person in each frame."""
