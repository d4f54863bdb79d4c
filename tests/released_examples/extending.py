# The Python examples of docs/extending.md in release 0.1.0.
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm


def find_shirt(image):
    red, green, _ = np.moveaxis(image.astype(int), -1, 0)
    return np.float32(np.argwhere(red > green + 80).mean(axis=0)[::-1])  # x and y


def chest_on_shirt(shirt, body):
    waist = body.bones.end[:, 0]
    return jnp.sum(norm.logpdf(shirt, waist, 4.0)) + np.log(320 * 240)


import numpyro
import numpyro.distributions as dist

import bodyprior
from bodyprior.models.shape.model import shape_model
from bodyprior.plots.predictive import plot_predictive


def even_legs(*arguments):
    body = shape_model(*arguments)
    room = numpyro.sample("room", dist.HalfNormal(0.01))
    gap = body.sites["left_shank_length"] - body.sites["right_shank_length"]
    numpyro.factor("even", dist.Normal(0, 0.002 + room).log_prob(gap))
    return body


mine = {"model": even_legs, "extra_cues": {"shirt": (find_shirt, chest_on_shirt)}}
result = bodyprior.fit(
    "demo/person.jpg", background="demo/empty.jpg", cues="paper", **mine
)
print(
    result.draws("room").mean(),
    result.datatree["log_likelihood"]["shirt"].values.mean(),
)
plot_predictive(result, "demo/person.jpg").savefig("changed.png")


def torso_on_shirt(shirt, body):
    middle = (body.trunk.neck + body.trunk.hips.mean(axis=1)) / 2
    return jnp.sum(norm.logpdf(shirt, middle[:2], 4.0)) + np.log(320 * 240)


shirt = {"shirt": (find_shirt, torso_on_shirt)}
clip = bodyprior.track(
    "demo/person.jpg",
    model="upper",
    keypoints=result.keypoints,
    cues="keypoints",
    extra_cues=shirt,
)

import jax
from numpyro.infer import MCMC, NUTS, init_to_value

from bodyprior.analysis import describe_sites, keypoint_model

model = keypoint_model(result.keypoints, image_size=(320, 240))  # or model="upper"
start = {site: result.draws(site)[0] for site in describe_sites().index}
fixed = numpyro.handlers.condition(model, {"viewpoint": start.pop("viewpoint")})
kernel = NUTS(fixed, init_strategy=init_to_value(values=start), max_tree_depth=7)
mcmc = MCMC(kernel, num_warmup=200, num_samples=100, progress_bar=False)
mcmc.run(jax.random.key(0))
print(mcmc.get_samples()["left_knee_angle"].mean())
