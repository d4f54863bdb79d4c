"""The upper-body tracker: the filter, given the model, its proposals and its cues."""
