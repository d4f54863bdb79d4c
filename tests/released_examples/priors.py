# The Python examples of docs/priors.md in release 0.1.0.
import jax
import numpyro
from numpyro.infer import Predictive
from numpyro.infer.util import log_density

from bodyprior.analysis import describe_sites
from bodyprior.models.upper_body.model import upper_body

print(describe_sites("whole").to_string())  # each site's meaning, unit, shape and prior

seen_from_behind = numpyro.handlers.condition(upper_body, {"head_turn": 180.0})
draws = Predictive(seen_from_behind, num_samples=1000, parallel=True)(jax.random.key(0))
total, trace = log_density(
    upper_body, (), {}, {name: values[0] for name, values in draws.items()}
)
graph = numpyro.render_model(upper_body)  # needs `pip install graphviz`

import bodyprior
from bodyprior.priors import at_most, between, child, seen_from


def fit(priors):
    return bodyprior.fit(
        "demo/person.jpg", background="demo/empty.jpg", cues="paper", priors=priors
    )


priors = child(3) | seen_from("side", 45) | {"left_knee_angle": between(-30, 30)}
result = fit(priors)
assert abs(result.draws("left_knee_angle")).max() <= 30

in_a_cast = {"left_elbow_angle": at_most(20)} | seen_from("front", 45, model="upper")
clip = bodyprior.track(
    "demo/person.jpg",
    model="upper",
    keypoints=result.keypoints,
    cues="keypoints",
    priors=in_a_cast,
)
assert clip.draws("left_elbow_angle").max() <= 20

from arviz_plots import plot_prior_posterior

from bodyprior.analysis import draw_prior
from bodyprior.plots.bodies import plot_bodies

tree = result.datatree.copy()
tree["prior"] = draw_prior("whole", priors, image_size=(320, 240))
plot_bodies(tree["prior"]).savefig("prior-bodies.png")
plot_prior_posterior(tree, var_names=["left_knee_angle", "head_width"]).savefig(
    "prior-posterior.png"
)

frame = clip.datatree.isel(time=0)
frame["prior"] = draw_prior("upper", in_a_cast)
plot_bodies(frame["prior"], count=8).savefig("prior-upper-bodies.png")
plot_prior_posterior(frame, var_names=["left_elbow_angle"])

from bodyprior.analysis import compare

adult = child(20) | seen_from("side", 45) | {"left_knee_angle": between(-30, 30)}
comparison = compare(
    [fit(adult)], [fit(priors)]
)  # in each list, one result for every image
print(comparison, comparison.differences)
