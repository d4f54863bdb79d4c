"""One picture's worth of any result."""

import xarray as xr

from bodyprior.errors import InputError
from bodyprior.result import Result


def one_frame(result: Result, frame: int) -> xr.DataTree:
    """A fit's tree as it is, or this row of a track's, without the time axis. Somebody is in it."""
    tree = result.datatree
    if rows := tree["estimate"].sizes.get("time"):
        if not -rows <= frame < rows:
            raise InputError(f"frame is {frame}, but the track has {rows}")
        tree = tree.isel(time=frame, drop=True)
    if not tree["estimate"]["found"]:
        raise InputError(f"nobody was found{f' in frame {frame}' if rows else ''}, so there are no draws")
    return tree


def refuse_whole_body_track(result: Result) -> None:
    if result.model == "whole" and "time" in result.datatree["estimate"].dims:
        raise InputError(
            "a whole body's track keeps neither every site of each draw nor an evidence: "
            "use fit on the frames that you want to examine"
        )
