"""Image evidence. Each cue makes its maps once per image, then scores bodies in pure JAX."""
