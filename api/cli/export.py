"""`bodyprior export`."""

from pathlib import Path
from typing import Annotated

import typer

from bodyprior import exports
from bodyprior.cli.messages import print_message, report_errors
from bodyprior.files.outputs import check_output


def export(
    result: Annotated[
        Path, typer.Argument(help="A posterior.nc from fit or track, or the directory that holds it.")
    ],
    formats: Annotated[
        list[str],
        typer.Option("--format", help=f"One of {', '.join(exports.FILE_NAMES)}. Repeat it for more."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The output directory.", show_default="the result's")
    ] = None,
    height: Annotated[
        float | None, typer.Option(help="The person's standing height in metres, which trc needs.")
    ] = None,
    source: Annotated[str, typer.Option(help="The image's or video's name, to label the rows with.")] = "",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier exports.")] = False,
) -> None:
    """Write a saved result's angles, lengths and points in other programs' formats."""
    from bodyprior.loading import load

    with report_errors():
        names = exports.list_export_files(formats, height)
        loaded = load(result)
        out = out or (result if result.is_dir() else result.parent)
        for name in names:
            check_output(out / name, inputs=[result], overwrite=overwrite)
        for name in dict.fromkeys(formats):
            exports.export(loaded, name, out, height, source=source, overwrite=overwrite)
        print_message(f"Wrote {', '.join(names)} in {out}")
