"""Images and masks as cameras and editors save them."""

import contextlib
import io
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes
from PIL import Image, ImageCms

from bodyprior.errors import InputError
from bodyprior.files import images
from bodyprior.files.images import read_image, read_mask
from experiments.files.still_variants import VARIANTS, save_turned

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
property_settings = settings(max_examples=150, derandomize=True, deadline=None, database=None)
ROWS, COLUMNS = np.mgrid[:48, :64]
IMAGE = np.uint8(np.dstack([4 * ROWS + 20, 3 * COLUMNS + 20, 230 - 2 * ROWS - COLUMNS]))
MASK = (ROWS > 8) & (COLUMNS < 24)


@pytest.mark.parametrize("name", VARIANTS)
def test_format_variants_decode_as_displayed(tmp_path, name):
    path = tmp_path / f"фото {name}"
    expected = VARIANTS[name](IMAGE, path)
    actual = read_image(path)
    assert (
        actual.dtype == np.uint8
        and actual.shape == expected.shape
        and np.abs(actual - np.float32(expected)).mean() < 3
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: pixels / 255,
        np.float32,
        np.int64,
        lambda pixels: np.uint16(pixels) * 257,
        lambda pixels: np.dstack([pixels, np.full_like(pixels[..., 0], 255)]),
        lambda pixels: Image.fromarray(pixels).convert("CMYK"),
    ],
)
def test_array_dtypes_convert_to_the_same_rgb(convert):
    np.testing.assert_array_equal(read_image(convert(IMAGE)), IMAGE)
    np.testing.assert_array_equal(read_image(IMAGE[..., 0] / 255), IMAGE[..., [0, 0, 0]])


@pytest.mark.parametrize("orientation", [3, 6])
def test_mask_applies_exif_orientation(tmp_path, orientation):
    save_turned(orientation, np.uint8(255 * MASK), tmp_path / "mask.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png"), MASK)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (b"P6 20000 20000 255 ", "scale it down"),
        (b"P6 12000 12000 255 ", "scale it down"),
        (b"P6 9 9 255 abc", "export it again"),
        (np.broadcast_to(0.5, (20000, 20000)), "scale it down"),
        (IMAGE / 128 - 1, "runs from -0.8"),
        (IMAGE * np.nan, "not finite"),
        (IMAGE.transpose(2, 0, 1), "has shape"),
        ([[1, 2], [3]], "not a rectangular"),
    ],
)
def test_invalid_image_error_names_the_cause(tmp_path, source, message):
    if isinstance(source, bytes):
        (tmp_path / "a.jpg").write_bytes(source)
    with pytest.raises(InputError, match=message):
        read_image(tmp_path / "a.jpg" if isinstance(source, bytes) else source)


def test_heic_error_names_the_optional_dependency(tmp_path, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(IMAGE)).save(tmp_path / "a.jpg")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"bodyprior\[heic\]"):
        read_image(tmp_path / "a.jpg")


@property_settings
@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF"]),
    st.integers(0, 300),
    st.binary(max_size=4),
    st.booleans(),
)
def test_corrupt_file_decodes_or_raises_input_error(
    tmp_path_factory, image_format, offset, inserted, truncate
):
    Image.fromarray(IMAGE[:9, :7]).save(buffer := io.BytesIO(), image_format)
    content, path = buffer.getvalue(), tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[:offset] + inserted + (b"" if truncate else content[offset + len(inserted) :]))
    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(InputError):
        patch.setattr(images, "MOST_PIXELS", 10**6)
        actual = read_image(path)
        assert actual.dtype == np.uint8 and actual.shape[2] == 3 and actual.size


@property_settings
@given(arrays(scalar_dtypes(), array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)))
def test_any_array_converts_or_raises_input_error(array):
    with contextlib.suppress(InputError):
        assert read_image(array).shape == (*array.shape[:2], 3)
    with contextlib.suppress(InputError):
        assert read_mask(array).shape == array.shape[:2]


@pytest.mark.parametrize("suffix", [".tiff", ".png"])
@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("channels", [[2, 2, 2], [0, 1, 2]], ids=["grey", "colour"])
def test_16_bit_file_is_scaled_by_the_bit_depth_in_use(tmp_path, suffix, bit_depth, channels):
    expected = IMAGE[..., channels]
    samples = np.uint16(np.rint(expected * ((2**bit_depth - 1) / 255)))
    cv2.imwrite(tmp_path / f"a{suffix}", samples[..., 0] if channels[0] else samples[..., ::-1])
    np.testing.assert_array_equal(read_image(tmp_path / f"a{suffix}"), expected)


def test_dark_full_range_16_bit_image_stays_dark():
    np.testing.assert_array_equal(read_image(np.uint16(IMAGE // 16) * 257), IMAGE // 16)


def test_alpha_has_its_own_bit_depth(tmp_path):
    samples = np.dstack([np.rint(IMAGE[..., ::-1] * (4095 / 255)), 65535 * MASK]).astype(np.uint16)
    cv2.imwrite(tmp_path / "a.png", samples)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), np.where(MASK[..., None], IMAGE, 255))


@pytest.mark.parametrize(
    "profile",
    [ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"junk"],
    ids=["sRGB", "junk"],
)
def test_cmyk_image_ignores_an_inapplicable_profile(tmp_path, profile):
    Image.fromarray(IMAGE).convert("CMYK").save(tmp_path / "a.jpg", icc_profile=profile, quality=95)
    np.testing.assert_allclose(read_image(tmp_path / "a.jpg"), IMAGE, atol=4)


def encode_jpeg(path, **options):
    noise = np.random.default_rng(0).integers(0, 255, (32, 48, 3), np.uint8)
    Image.fromarray(noise).save(path, **options)
    return path.read_bytes()


@pytest.mark.parametrize("missing_byte_count", [1, 2])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_jpeg_without_end_marker_is_read_in_full(tmp_path, options, missing_byte_count):
    content = encode_jpeg(path := tmp_path / "a.jpg", **options)
    expected = read_image(path)
    path.write_bytes(content[:-missing_byte_count])
    np.testing.assert_array_equal(read_image(path), expected)


@pytest.mark.parametrize("options", [{}, {"restart_marker_blocks": 1}])
def test_jpeg_with_missing_image_data_is_refused(tmp_path, options):
    content = encode_jpeg(path := tmp_path / "a.jpg", **options)
    for size in range(len(content) - 400, len(content) - 4):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="truncated"):
            read_image(path)
