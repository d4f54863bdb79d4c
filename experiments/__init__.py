"""Scripts that build the shipped parameters and the published figures."""
