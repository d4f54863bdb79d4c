"""`bodyprior track`. An option added here reaches `bodyprior.track` under the same name."""

from pathlib import Path
from typing import Annotated

import typer

from bodyprior.cli import shared_options as shared
from bodyprior.cli.messages import report_errors


def track(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEOS...", help="A video, a directory of frames or one image; or several."),
    ],
    out: shared.Out,
    model: Annotated[
        str | None,
        typer.Option(
            help="'whole' body, or 'upper' body in 3D.", show_default="whole if the legs are in view"
        ),
    ] = None,
    background: Annotated[
        Path | None, typer.Option(help="The empty scene, for a whole body with --cues paper.")
    ] = None,
    box: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="X Y W H", help="Around the person in the first frame."),
    ] = None,
    keypoints: shared.Keypoints = None,
    keypoint_layout: shared.KeypointLayout = None,
    keypoint_image_size: shared.KeypointImageSize = None,
    cues: Annotated[
        str | None,
        typer.Option(help="In place of the learned cue: 'paper' for face, skin and edges, or 'keypoints'."),
    ] = None,
    priors: shared.PriorFile = None,
    parameters: shared.Parameters = None,
    start: Annotated[float | None, typer.Option(help="The start time in the video, in seconds.")] = None,
    end: Annotated[float | None, typer.Option(help="The end time in seconds, exclusive.")] = None,
    fps: Annotated[
        float | None, typer.Option(help="Frames per second, overriding the file's timestamps.")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(help="Samples per frame.", show_default="1024, or 128 for a whole body")
    ] = None,
    effort: Annotated[float, typer.Option(help="Multiplies a whole body's MCMC moves.")] = 1.0,
    draws: Annotated[
        int | None,
        typer.Option(help="Draws kept per frame.", show_default="200, or fewer to keep an hour under 2 GB"),
    ] = None,
    carry: Annotated[bool, typer.Option(help="Also propose from the previous frame's posterior.")] = True,
    moves: Annotated[
        int | None, typer.Option(help="MCMC moves per frame.", show_default="20, or 2 for the paper's cues")
    ] = None,
    smooth: Annotated[bool, typer.Option(help="Make each draw one trajectory, given all frames.")] = True,
    seed: shared.Seed = 0,
    backbone: shared.Backbone = None,
    formats: shared.Formats = None,
    height: shared.Height = None,
    report: shared.Report = False,
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Follow a person through a video, and write overlay.mp4, angles.png and posterior.nc."""
    options = dict(locals())
    with report_errors():
        from bodyprior.batches import work
        from bodyprior.cli.running import run_command

        run_command("track", work.track_video, work.TRACK_OUTPUTS, **options)
