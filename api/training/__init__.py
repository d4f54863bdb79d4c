"""Learning the shape prior and the cue tables from labelled images."""
