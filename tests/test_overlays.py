"""Overlays of images with extreme sizes."""

from types import SimpleNamespace

import numpy as np
import pytest

from bodyprior.files.video import TimedFrame, read_frames, write_video
from bodyprior.models.upper_body.body import JOINTS
from bodyprior.plots.fit_overlay import plot_overlay
from bodyprior.plots.track_overlay import overlay_frames
from tests.generated_videos import create_grey_image

pytestmark = pytest.mark.parametrize("shape", [(2, 4000), (8, 640), (1, 20_000), (4000, 2), (1, 1)])


def test_fit_overlay_covers_the_image(shape):
    figure = plot_overlay(SimpleNamespace(found=False), create_grey_image(200, *shape))
    (image,) = figure.axes[0].images
    assert (image.get_array() == 200).all() and image.get_array().size
    assert list(image.get_extent()) == [-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5]


def test_track_overlay_has_a_playable_size(tmp_path, shape):
    draws = {"joints": np.zeros((4, 2, len(JOINTS), 3)), "head_radius": np.ones((4, 2))}
    result = SimpleNamespace(
        model="upper", time=[0, 0.1], found=[False, True], joints=draws["joints"][0], draws=draws.get
    )
    frames = (TimedFrame(time, create_grey_image(200, *shape)) for time in result.time)
    write_video(tmp_path / "overlay.mp4", overlay_frames(result, frames))
    (_, first_image), _ = read_frames(tmp_path / "overlay.mp4")
    assert 360 <= first_image.shape[0] <= 720 and first_image.shape[1] <= 4096
    assert first_image[0, 0, 0] == pytest.approx(200, abs=20)
