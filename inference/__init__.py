"""Sequential Monte Carlo parts that know nothing of bodies, and the samplers built on them."""
