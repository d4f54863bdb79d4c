# The Python examples of docs/studies.md in release 0.1.0.
from pathlib import Path

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS

import bodyprior
from bodyprior.analysis import reweight, stack
from bodyprior.priors import seen_from

paths = sorted(Path("photos").glob("*/*.png"))
priors = seen_from("side") | {
    "left_knee_angle": dist.Uniform(-40, 90)
}  # wider than either group
results = {
    str(path): bodyprior.fit(
        path, keypoints=path.with_suffix(".json"), cues="keypoints", priors=priors
    )
    for path in paths
}
study = stack(results, priors)  # posterior and log_prior, by chain, draw and image

from arviz_base import from_numpyro
from arviz_plots import plot_dist

group = np.array([path.parent.name == "patients" for path in paths], int)


def population():
    mean = numpyro.sample("mean", dist.Normal(30, 30).expand([2]))
    spread = numpyro.sample("spread", dist.LogNormal(np.log(10), 0.4))
    numpyro.deterministic("difference", mean[1] - mean[0])
    reweight(study, {"left_knee_angle": dist.Normal(mean[group], spread)})


mcmc = MCMC(NUTS(population), num_warmup=500, num_samples=2000, progress_bar=False)
mcmc.run(jax.random.key(0))
print("fewest effective draws:", mcmc.get_samples()["ess"].mean(axis=0).min())
plot_dist(from_numpyro(mcmc), var_names=["difference", "spread"]).savefig("study.png")
