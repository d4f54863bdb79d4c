"""A long table with intervals: a row for each frame and each angle, length and coordinate."""

from typing import TextIO

import xarray as xr

from bodyprior.angles import MODES_APART, angle_blocks
from bodyprior.exports.scored_points import NEAR
from bodyprior.files.csv_cells import escape_first_cell, quote_cell
from bodyprior.intervals import intervals
from bodyprior.lengths import length_blocks, pixel_heights
from bodyprior.time_blocks import AnyResult, first_frame, image_points, point_variables, read_blocks

_LABELS = ["frame", "time", "found", "side_on", "name", "unit"]
_STATISTICS = ["estimate", "lower_90", "upper_90", "mode_probability", "other_mode"]


def write(file: TextIO, result: AnyResult, height: float | None, source: str) -> None:
    reach = NEAR * pixel_heights(result)
    blocks = read_blocks(result, point_variables(result)), angle_blocks(result), length_blocks(result, height)
    source_cell = quote_cell(escape_first_cell(source)) if source else ""
    file.write(",".join(["source", *_LABELS, *_STATISTICS]) + "\n")
    for (posterior, estimate), angles, lengths in zip(*blocks, strict=True):
        near = xr.DataArray(reach[estimate["frame"].values - first_frame(result)], dims="time")
        side_on = angles["side_on"].values if "side_on" in angles.coords else [None] * len(near)
        summaries = [
            intervals(angles.to_dataarray("name"), apart=MODES_APART).assign(unit="degrees"),
            intervals(lengths.to_dataarray("name"), apart=NEAR * height if height else near).assign(
                unit="metres" if height else "pixels"
            ),
            intervals(_coordinates(posterior), apart=near, estimate=_coordinates(estimate)).assign(
                unit="pixels"
            ),
        ]
        rows = xr.concat([own.reset_coords(drop=True) for own in summaries], "name", data_vars="all").assign(
            found=estimate["found"].astype(bool),
            side_on=("time", side_on),
        )
        table = rows.rename(lower="lower_90", upper="upper_90").to_dataframe(["time", "name"]).reset_index()
        table[_STATISTICS] = table[_STATISTICS].round(4)
        lines = table.round({"time": 6})[_LABELS + _STATISTICS].to_csv(header=False, index=False).splitlines()
        file.writelines(f"{source_cell},{line}\n" for line in lines)  # pandas cannot quote only one column


def _coordinates(group: xr.Dataset) -> xr.DataArray:
    flat = image_points(group).stack(name=("point", "space"), create_index=False)
    names = [
        f"{point}_{axis}" for point, axis in zip(flat["point"].values, flat["space"].values, strict=True)
    ]
    return flat.drop_vars(["point", "space"]).assign_coords(name=names)
