"""SMC against long NUTS runs, under an edited prior: `python -m experiments.manual.nuts`.

Both sample one density: the model and the keypoint cue, on one simulated person. Each quantity's mean and
standard deviation are compared, in standard errors: ArviZ's for NUTS, and the spread over seeds for SMC.
"""

import argparse

import arviz_stats
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import xarray as xr
from numpyro.infer import MCMC, NUTS, init_to_value

import bodyprior
from bodyprior.analysis import keypoint_model
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.priors import between, seen_from
from experiments.arguments import add_output_options
from experiments.manual.simulated import SIZE, detected, people

PRIORS = seen_from("front") | {"left_knee_angle": dist.Uniform(10, 30)}
CHAINS = 4


def quantities(draws: dict[str, np.ndarray]) -> xr.Dataset:
    """The size, the limbs' angles in the image, and each limb joint's x and y, by chain and draw."""
    names = ["size", *(f"{name}_angle" for name in KEYPOINTS[5:15])]
    columns = {name: draws[name] for name in names}
    for number in range(5, 17):
        columns |= {
            f"{KEYPOINTS[number]}_{axis}": draws["keypoints"][:, :, number, "xy".index(axis)] for axis in "xy"
        }
    return xr.Dataset({name: (("chain", "draw"), np.float64(own)) for name, own in columns.items()})


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--efforts", type=float, nargs="+", default=(1, 16))
    parser.add_argument("--draws", type=int, default=1500, help="of each NUTS chain")
    given = parser.parse_args(arguments)
    seeds, efforts, draws = (2, [1], 8) if given.tiny else (given.seeds, given.efforts, given.draws)
    standing = {f"{name}_angle": between(5, 25) for name in KEYPOINTS[5:9] + KEYPOINTS[11:13]}
    points = detected(people(PRIORS | standing, 1, 0)[0], np.random.default_rng(0))

    def fit(seed: int, effort: float) -> dict[str, np.ndarray]:
        options = {"cues": "keypoints", "priors": PRIORS, "seed": seed, "effort": effort}
        result = bodyprior.fit(np.zeros((*SIZE, 3), np.uint8), keypoints=points, **options)
        return {name: own.values for name, own in result.datatree["posterior"].items()}

    program = numpyro.handlers.condition(keypoint_model(points, SIZE, priors=PRIORS), {"viewpoint": 0})
    start = init_to_value(values={name: own[0, 0] for name, own in fit(0, 1).items()})
    lengths = {"num_warmup": draws // 4, "num_samples": draws, "num_chains": CHAINS}
    kernel = NUTS(program, init_strategy=start, max_tree_depth=7)
    mcmc = MCMC(kernel, **lengths, chain_method="vectorized", progress_bar=False)
    mcmc.run(jax.random.key(0))
    print("divergences:", mcmc.get_extra_fields()["diverging"].sum())
    nuts = quantities(mcmc.get_samples(group_by_chain=True))
    for effort in efforts:
        print(f"effort {effort}")
        print_gaps([quantities(fit(seed, effort)) for seed in range(seeds)], nuts)


def print_gaps(by_seed: list[xr.Dataset], nuts: xr.Dataset) -> None:
    def row(dataset: xr.Dataset) -> pd.Series:
        return dataset.to_dataarray().to_series()

    means, variances = (
        pd.DataFrame([row(each(own)) for own in by_seed]) for each in (xr.Dataset.mean, xr.Dataset.var)
    )
    squares, spread = variances + (means - means.mean()) ** 2, row(nuts.std())
    smc = {"mean": (means.mean(), means.sem()), "sd": (squares.mean() ** 0.5, squares.sem() / (2 * spread))}
    table = {"nuts r_hat": row(arviz_stats.rhat(nuts))}
    for name, exact in (("mean", row(nuts.mean())), ("sd", spread)):
        (value, error), own_error = smc[name], row(arviz_stats.mcse(nuts, method=name))
        gap = (value - exact) / np.hypot(error, own_error)
        table |= {f"nuts {name}": exact, f"smc {name}": value, f"z {name}": gap}
        print(
            f"{name}: root mean square z {np.sqrt((gap**2).mean()):.2f}, largest {gap.abs().max():.2f}; "
            f"largest gap {((value - exact) / spread).abs().max():.2f} posterior sd"
        )
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    main()
