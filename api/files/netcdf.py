"""Writing a posterior as netCDF, at once or in chunks along time."""

from collections.abc import Iterator
from pathlib import Path

import h5netcdf
import xarray as xr

from bodyprior.files.atomic import write_atomically


def write_netcdf(tree: xr.DataTree, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        try:
            tree.to_netcdf(temporary_path, engine="h5netcdf")  # a file built in memory cannot be appended to
        except RuntimeError as error:
            raise OSError(f"could not write {path}: is the disk full? ({error})") from error


def write_netcdf_chunks(chunks: Iterator[xr.DataTree], path: Path) -> None:
    """Concatenate along time. Not atomic.

    The first chunk sets the layout, the attributes, the variables without a time axis, and the chunk size.
    """
    first_chunk = next(chunks)
    time_variables = {
        node.path: [name for name, variable in node.variables.items() if "time" in variable.dims]
        for node in first_chunk.subtree
        if "time" in node.dims
    }
    compression = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
    encoding = {
        group: {
            name: compression | {"chunksizes": first_chunk[group].variables[name].shape} for name in names
        }
        for group, names in time_variables.items()
    }
    initial_bytes = first_chunk.to_netcdf(
        engine="h5netcdf", encoding=encoding, unlimited_dims=dict.fromkeys(time_variables, ("time",))
    )
    # Through a Python file object, a full disk is an ordinary OSError.
    with path.open("w+b") as file:
        file.write(initial_bytes)
        with h5netcdf.File(file, "r+", rdcc_nbytes=0) as stored:
            for chunk in chunks:
                for group, names in time_variables.items():
                    offset = stored[group].dimensions["time"].size
                    stored[group].resize_dimension("time", offset + chunk[group].sizes["time"])
                    for name in names:
                        variable, target = chunk[group].variables[name], stored[group].variables[name]
                        region = tuple(slice(offset if axis == "time" else 0, None) for axis in variable.dims)
                        target[region] = variable.values
