"""`train`: a whole-body prior for the user's own population."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from pathlib import Path

import numpy as np
import numpyro.distributions as dist

from bodyprior.analysis.prior_draws import draw_prior
from bodyprior.cues import keypoints
from bodyprior.errors import InputError
from bodyprior.files.atomic import write_atomically
from bodyprior.files.labels import LabelledPerson, read_labels
from bodyprior.files.outputs import check_output, get_staging_directory, lock_staging_directory
from bodyprior.files.provenance import PRIOR_FILE, WORST_FITS_FILE
from bodyprior.inference.compiling import use_jax_settings
from bodyprior.locating import Inputs, locate
from bodyprior.models.shape.estimation import Contours
from bodyprior.models.shape.geometry import POSE_SITES
from bodyprior.models.shape.parameters import SHIPPED, ShapeParameters, save_parameters, shipped_parameters
from bodyprior.options import MOST_SEED, whole_number
from bodyprior.plots.worst_fits import plot_worst_fits
from bodyprior.training.refitting import Labelled, as_contours, refit

SHIPPED_BODIES = 6000
Labels = str | os.PathLike[str]


@use_jax_settings()
def train(
    labels: Labels | Sequence[Labels],
    out: str | os.PathLike[str],
    *,
    strength: float = 20.0,
    rounds: int = 3,
    seed: int = 0,
    overwrite: bool = False,
    report: Callable[[str], object] = lambda line: None,
) -> ShapeParameters:
    """Fit and refit the labelled people, write the prior and a sheet of the worst fits, and return the prior.

    Args:
        labels: One or several COCO files, with masks, keypoints or both.
        out: The directory to write to, which `load_prior` reads.
        strength: The shipped prior counts as this many people.
        rounds: Of fitting everybody and estimating the prior anew.
        seed: The same seed gives the same prior.
        overwrite: Whether to replace an earlier prior. A file that bodyprior did not write is never replaced.
        report: Called with each line of progress.
    """
    rounds, seed = whole_number(rounds, "rounds", 1, 100), whole_number(seed, "seed", 0, MOST_SEED)
    if not isinstance(strength, Real) or not 1 <= float(strength) < np.inf:
        raise InputError(f"strength is {strength!r}: give a number of people, at least 1")
    label_paths = [Path(path) for path in ([labels] if isinstance(labels, str | os.PathLike) else labels)]
    all_people = read_labels(label_paths)
    people = [person for person in all_people if locate(_inputs(person))]
    if not people:
        raise InputError("nobody in the labels is large enough to fit")
    inputs = [SHIPPED, *label_paths, *(person.image for person in all_people if person.image)]
    prior_path, plot_path = Path(out, PRIOR_FILE), Path(out, WORST_FITS_FILE)
    staging_directory = get_staging_directory(prior_path)

    def check_outputs() -> None:
        for path in (prior_path, plot_path):
            check_output(path, inputs=inputs, overwrite=overwrite, locked_directory=staging_directory)

    with lock_staging_directory(staging_directory, inputs):
        check_outputs()
        _report_people(people, len(all_people) - len(people), report)
        labelled = [Labelled(partial(_inputs, person), person.viewpoint) for person in people]
        data_weight = len(people) / (len(people) + float(strength))
        for index, estimate in enumerate(refit(_shipped_bodies(seed), labelled, data_weight, rounds, seed)):
            parameters, fits = estimate
            report(f"Round {index + 1} of {rounds} is done")
        check_outputs()
        with write_atomically(prior_path) as temporary_path:
            save_parameters(temporary_path, parameters)
        with write_atomically(plot_path) as temporary_path:
            plot_worst_fits(people, fits).savefig(temporary_path)
    return parameters


def _report_people(
    people: Sequence[LabelledPerson], skipped_count: int, report: Callable[[str], object]
) -> None:
    mask_count, keypoint_count = (
        sum(getattr(person, name) is not None for person in people) for name in ("encoded_mask", "points")
    )
    report(f"{len(people)} people: {mask_count} with a mask, and {keypoint_count} with keypoints")
    if skipped_count:
        report(f"Left out {skipped_count}, whose labels are too small to fit")


def _inputs(person: LabelledPerson) -> Inputs:
    """The labels alone: no cue here reads the picture."""
    detections = None if person.points is None else keypoints.exact(person.points, person.size)
    return Inputs(np.zeros((*person.size[::-1], 3), np.uint8), mask=person.mask(), detections=detections)


def _shipped_bodies(seed: int) -> Contours:
    """Mixed in with the people's fits, they hold the prior wherever the labels are too few."""
    place = {"position_x": dist.Normal(), "position_y": dist.Normal(), "size": dist.Normal(200.0)}
    prior = draw_prior(priors=place, draws=SHIPPED_BODIES, seed=seed).isel(chain=0)
    drawn = {str(name): own.values for name, own in prior.items()}
    values = np.column_stack([drawn[name] for name in POSE_SITES])
    return as_contours(shipped_parameters(), drawn["viewpoint"], values, drawn, outlined=True)
