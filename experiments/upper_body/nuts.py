"""The tracker's SMC against long NUTS runs, under an edited prior, on one simulated person's keypoints.

Both sample one density. The cue's tails are too heavy for moments, so what is compared is the probability
below NUTS's 10%, 50% and 90% points, in standard errors from the spread over its chains and over SMC's seeds.
The prior keeps each arm on one side in depth, since NUTS cannot cross from one to the other.

python -m experiments.upper_body.nuts
"""

import argparse

import arviz_stats
import jax
import numpy as np
import pandas as pd
import xarray as xr
from numpyro.infer import MCMC, NUTS, init_to_value

import bodyprior
from bodyprior.analysis import keypoint_model
from bodyprior.analysis.frames import one_frame
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.upper_body.body import ANGLES, SIZES
from bodyprior.priors import at_least, between, scaled
from experiments.arguments import add_output_options

SIZE = 640, 480
PRIORS = {
    "head_turn": between(-45, 45),
    "neck_tilt": at_least(2),
    "forearm_length": scaled(0.85),
    "left_elbow_angle": between(40, 60),
    **{f"{side}_shoulder_flexion": between(10, 60) for side in ("left", "right")},
    **{f"{side}_shoulder_rotation": between(-30, 60) for side in ("left", "right")},
}
FACE = [(320, 128), (331, 115), (309, 115), (345, 120), (295, 120)]
BODY = [(378, 190), (262, 190), (398, 275), (238, 278), (385, 315), (262, 325), (355, 350), (285, 350)]
LEVELS = [0.1, 0.5, 0.9]


def quantities(draws: dict[str, np.ndarray]) -> xr.DataArray:
    """The angles, the sizes, and the arms' places in the image."""
    columns = {name: draws[name] for name in (*ANGLES, *SIZES, "head_radius")}
    for number, axis in np.ndindex(6, 2):
        columns[f"{KEYPOINTS[5 + number]}_{'xy'[axis]}"] = draws["keypoints"][:, :, 5 + number, axis]
    return xr.Dataset({name: (("chain", "draw"), own) for name, own in columns.items()}).to_dataarray(
        name="x"
    )


def main(arguments: list[str] | None = None) -> None:
    given = add_output_options(argparse.ArgumentParser(description=__doc__)).parse_args(arguments)
    seeds, chains, length = (2, 2, 10) if given.tiny else (24, 8, 800)
    points = np.pad(np.c_[FACE + BODY, np.ones(13)], [(0, 4), (0, 0)])
    blank = np.zeros((*SIZE[::-1], 3), np.uint8)
    options = {"model": "upper", "keypoints": points[None], "cues": "keypoints", "priors": PRIORS}
    runs = [one_frame(bodyprior.track(blank, seed=seed, **options), 0)["posterior"] for seed in range(seeds)]
    by_seed = {
        name: np.stack([np.concatenate(run[name].values) for run in runs]) for name in runs[0].data_vars
    }

    start = init_to_value(values={name: own[0, 0] for name, own in by_seed.items()})
    kernel = NUTS(keypoint_model(points, SIZE, "upper", PRIORS), init_strategy=start, max_tree_depth=7)
    lengths = {"num_warmup": length // 2, "num_samples": length, "num_chains": chains}
    mcmc = MCMC(kernel, **lengths, chain_method="vectorized", progress_bar=False)
    mcmc.run(jax.random.key(0))
    nuts, smc = quantities(jax.device_get(mcmc.get_samples(group_by_chain=True))), quantities(by_seed)

    marks = nuts.quantile(LEVELS, ["chain", "draw"])
    below = [(draws < marks).mean("draw") for draws in (smc, nuts)]
    gaps = below[0].mean("chain") - below[1].mean("chain")
    errors = np.sqrt(sum(each.var("chain", ddof=1) / each.sizes["chain"] for each in below))
    table = pd.DataFrame({"gap": gaps.to_series(), "z": (gaps / errors).to_series()})
    given.out.mkdir(parents=True, exist_ok=True)
    table.round(3).to_csv(given.out / "nuts.csv")
    print(
        f"NUTS: {mcmc.get_extra_fields()['diverging'].sum()} divergences, "
        f"worst R-hat {float(arviz_stats.rhat(nuts).max()):.3f}, "
        f"least ESS {float(arviz_stats.ess(nuts).min()):.0f}\n"
        f"{len(table)} probabilities: root mean square z {np.sqrt((table['z'] ** 2).mean()):.2f}, "
        f"largest {table['z'].abs().max():.2f}; largest gap {table['gap'].abs().max():.3f}"
    )


if __name__ == "__main__":
    main()
