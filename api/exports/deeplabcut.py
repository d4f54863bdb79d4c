"""DeepLabCut's CSV for one individual: three header rows, then a row a frame."""

from typing import TextIO

from bodyprior.exports.scored_points import scored_points
from bodyprior.time_blocks import AnyResult


def write(file: TextIO, result: AnyResult) -> None:
    for number, block in enumerate(scored_points(result)):
        named = block.swap_dims(time="frame").assign_coords(space=["x", "y", "likelihood"])
        named = named.rename(point="bodyparts", space="coords").expand_dims(scorer=["bodyprior"])
        table = named.stack(column=("scorer", "bodyparts", "coords")).to_pandas().rename_axis(index=None)
        table.to_csv(file, header=number == 0, float_format="%.3f", lineterminator="\n")
