"""The shape paper's sampler (section 3): SMC that grows a body part by part, in all viewpoints at once."""
