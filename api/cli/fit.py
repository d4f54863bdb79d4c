"""`bodyprior fit`. An option added here reaches `bodyprior.fit` under the same name."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bodyprior.cli import shared_options as shared
from bodyprior.cli.importing import freeze_new_objects
from bodyprior.cli.messages import report_errors


def fit(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="IMAGES...", help="A photo with a person in it; or several, or directories of them."
        ),
    ],
    out: shared.Out,
    background: Annotated[Path | None, typer.Option(help="The same scene without the person.")] = None,
    mask: Annotated[Path | None, typer.Option(help="The person's silhouette, white on black.")] = None,
    keypoints: shared.Keypoints = None,
    keypoint_layout: shared.KeypointLayout = None,
    keypoint_image_size: shared.KeypointImageSize = None,
    box: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="X Y W H", help="Around the person to fit."),
    ] = None,
    cues: Annotated[
        str | None, typer.Option(help="'paper' or 'keypoints', which need no download; or names with commas.")
    ] = None,
    priors: shared.PriorFile = None,
    parameters: shared.Parameters = None,
    samples: Annotated[int, typer.Option(help="Particles, over all four chains.")] = 128,
    effort: Annotated[float, typer.Option(help="Multiplies the number of MCMC moves.")] = 1.0,
    budget: Annotated[
        int | None,
        typer.Option(help="Until the chains converge, double the final moves, up to this multiple."),
    ] = None,
    seed: shared.Seed = 0,
    backbone: shared.Backbone = None,
    formats: shared.Formats = None,
    height: shared.Height = None,
    report: shared.Report = False,
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Find a person's whole body in a photo, and write overlay.png, posterior.nc and summary.json."""
    options: dict[str, Any] = locals() | {"cues": cues.split(",") if cues and "," in cues else cues}
    with report_errors():
        with freeze_new_objects():
            from bodyprior.batches import work
            from bodyprior.cli.running import run_command

        run_command("fit", work.fit_image, work.FIT_OUTPUTS, **options)
