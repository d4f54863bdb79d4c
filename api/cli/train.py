"""`bodyprior train`."""

from pathlib import Path
from typing import Annotated

import typer

from bodyprior.cli.messages import print_message, report_errors
from bodyprior.cli.shared_options import Overwrite, Seed
from bodyprior.files.provenance import WORST_FITS_FILE


def train(
    labels: Annotated[list[Path], typer.Argument(help="COCO files with people's masks, keypoints or both.")],
    out: Annotated[Path, typer.Option(help="The directory for the prior and a plot of the worst fits.")],
    strength: Annotated[float, typer.Option(help="The default prior counts as this many people.")] = 20.0,
    rounds: Annotated[
        int, typer.Option(help="Iterations of fitting each person and re-estimating the prior.")
    ] = 3,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train the whole body's prior on your own labelled people."""
    from bodyprior.training import population

    with report_errors():
        population.train(
            labels,
            out,
            strength=strength,
            rounds=rounds,
            seed=seed,
            overwrite=overwrite,
            report=print_message,
        )
        print_message(
            f"Wrote the prior. Check {out / WORST_FITS_FILE}, correct any wrong labels, "
            "and run again with --overwrite."
        )
