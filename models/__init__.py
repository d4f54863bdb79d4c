"""NumPyro programs of the body, their geometry and their trained parameters."""
