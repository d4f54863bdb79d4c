"""The options that `fit` and `track` both have."""

from pathlib import Path
from typing import Annotated

import typer

from bodyprior.exports import FILE_NAMES

_OUTPUTS, _BATCHES = "Outputs", "Batches"

Out = Annotated[Path, typer.Option(help="The output directory. In a batch, each input gets a subdirectory.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Backbone = Annotated[
    Path | None, typer.Option(help="A directory that holds DINOv2-small, in place of the download.")
]
Keypoints = Annotated[
    Path | None,
    typer.Option(help="Another detector's output: COCO, OpenPose, MMPose, Ultralytics or DeepLabCut."),
]
KeypointLayout = Annotated[
    str | None, typer.Option(help="The order of that file's points, such as body_25b, if it is ambiguous.")
]
KeypointImageSize = Annotated[
    tuple[int, int] | None,
    typer.Option(metavar="W H", help="The size of the image that the detector saw, if it was resized."),
]
PriorFile = Annotated[
    Path | None, typer.Option(help="A Python file, which is run, that defines a dictionary `priors`.")
]
Parameters = Annotated[Path | None, typer.Option(help="A whole body's prior, from `bodyprior train`.")]
Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        help=f"Also write one of {', '.join(FILE_NAMES)}. Repeat it for more.",
        rich_help_panel=_OUTPUTS,
    ),
]
Height = Annotated[
    float | None,
    typer.Option(
        help="The person's standing height in metres, for lengths and trc.", rich_help_panel=_OUTPUTS
    ),
]
Report = Annotated[
    bool,
    typer.Option("--report", help="Also write report.html, a self-contained page.", rich_help_panel=_OUTPUTS),
]
Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite", help="Replace bodyprior's results of a different run.", rich_help_panel=_OUTPUTS
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=1, help="Distribute the inputs over this many local Dask workers.", rich_help_panel=_BATCHES
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Distribute them over a Dask cluster's workers.", rich_help_panel=_BATCHES
    ),
]
