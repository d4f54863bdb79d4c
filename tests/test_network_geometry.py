"""Squares, crops and reading a look: the parts of the learned cue that need no weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax

from bodyprior.cues.network import Box, Look, Square, look, next_square
from bodyprior.cues.network.squares import GRID, PADDING, SIZE, crop, patches_seen, standardise, transform

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
places, lengths = st.floats(-2000, 2000), st.floats(1, 4000)
squares = st.builds(Square, places, places, lengths)
boxes = st.builds(Box, places, places, lengths, lengths)


def drawn_look(square, cell=(30.0, 40.0), on_person=np.s_[40:200, 100:150], presence=5.0):
    """Every point at one (column, row) of its map, and a rectangular mask."""
    rows, columns = np.indices((72, 72))
    joints = log_softmax(-((columns - cell[0]) ** 2 + (rows - cell[1]) ** 2))
    mask = np.full((SIZE, SIZE), -5.0)
    mask[on_person] = 5
    everywhere = np.ones((SIZE, SIZE), bool)
    return Look(square, np.stack([joints] * 21), np.zeros(21), mask, np.zeros(8), presence, everywhere)


@quick
@given(squares, places, places, st.sampled_from([GRID, 72, SIZE]))
def test_cells_and_pixels_round_trip(square, x, y, count):
    point = np.array([x, y])
    assert np.allclose(square.to_pixels(transform(point, square.to_cells(count)), count), point, atol=1e-6)


@quick
@given(boxes)
def test_a_box_lies_centred_within_its_square(box):
    framed = box.square().box()
    assert np.allclose(framed.corners.mean(0), box.corners.mean(0))
    assert framed.shared_area(box) == pytest.approx(box.width * box.height)
    assert np.allclose(framed.square(), box.square())


@quick
@given(st.floats(-30, 20), st.floats(-30, 20), st.floats(150, 900))
def test_a_crop_shows_a_spot_where_its_square_says(x0, y0, side):
    rows, columns = np.indices((300, 401))
    spot = 255 * np.exp(-((columns - 70.3) ** 2 + (rows - 55.8) ** 2) / 72)
    square = Square(x0, y0, side)
    pixels, in_picture = crop(np.dstack([spot] * 3).astype(np.uint8), square.to_cells(SIZE))
    cell = np.average(np.indices((SIZE, SIZE))[::-1], axis=(1, 2), weights=pixels[..., 0] * in_picture)
    assert np.allclose(square.to_pixels(cell, SIZE), [70.3, 55.8], atol=0.25)


def test_shrinking_does_not_alias():
    stripes = np.zeros((1500, 1500, 3), np.uint8)
    stripes[:, ::2] = 255
    assert crop(stripes, Square(-0.5, -0.5, 1500).to_cells(SIZE))[0].std() < 20


def test_beyond_the_picture_is_padding_that_the_backbone_ignores():
    pixels, in_picture = crop(np.zeros((100, 50, 3), np.uint8), Square(-0.5, -0.5, 100).to_cells(SIZE))
    assert in_picture[:, : SIZE // 2].all() and not in_picture[:, SIZE // 2 :].any()
    assert (pixels[~in_picture] == PADDING).all() and not standardise(pixels)[~in_picture].any()
    assert patches_seen(in_picture).sum() == GRID**2 // 2


@quick
@given(squares, st.floats(3, 68), st.floats(3, 68))
def test_peaks_are_finer_than_a_cell(square, column, row):
    points, masses = drawn_look(square, (column, row)).peaks()
    assert np.allclose(transform(points, square.to_cells(72)), [column, row], atol=0.05)
    assert (masses > 0.99).all()


def test_the_next_square_frames_the_mask():
    assert np.allclose(next_square(drawn_look(Square(10, 20, SIZE))), Box(110, 60, 50, 160).square())


def test_the_next_square_reaches_for_a_person_who_leaves_it():
    following = next_square(drawn_look(Square(0, 0, SIZE), on_person=np.s_[100:, 100:150]))
    assert following.y0 + following.side > 1.15 * SIZE


def test_the_next_square_waits_where_nobody_is():
    assert next_square(drawn_look(Square(10, 20, 99), presence=-3)) == (10, 20, 99)


@pytest.mark.parametrize(
    "image", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((9, 9, 4), "u1")]
)
def test_only_rgb_bytes_are_accepted(image):
    with pytest.raises(ValueError, match="uint8 RGB"):
        look(image, (0, 0, 9))


@pytest.mark.parametrize("square", [(0, 0, 0), (0, 0, -4), (np.nan, 0, 9), (0, 0, np.inf)])
def test_an_impossible_square_is_refused(square):
    with pytest.raises(ValueError, match="positive side"):
        look(np.zeros((9, 9, 3), np.uint8), square)
