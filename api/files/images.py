"""Images and masks, from files or arrays, as a viewer shows them."""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any, BinaryIO, Self

import numpy as np
from jaxtyping import Bool
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from bodyprior.errors import InputError
from bodyprior.files.pixel_conversion import BitDepthScaler, RGBImage, convert_to_rgb

type ImageSource = str | os.PathLike[str] | np.ndarray
MOST_PIXELS = 120_000_000
_MAX_MASK_LABEL = 32
"""A mask with no higher value holds class labels, not brightness."""
_HEIC_BRANDS = [b"ftyp" + name for name in (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")]
_ANIMATION_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
# Not every format that Pillow knows: for PostScript it would run another program.
_FORMATS = ("JPEG", "TIFF", "HEIF", *_ANIMATION_FORMATS, "BMP", "PPM")
_TIFF_THUMBNAIL_OR_MASK = 0b101  # bits of the NewSubfileType tag


def describe(source: ImageSource, role: str) -> str:
    """The name of an input in error messages."""
    return f"{role} {os.fspath(source)}" if isinstance(source, str | os.PathLike) else f"the {role} array"


def read_image(source: ImageSource, role: str = "image", scaler: BitDepthScaler | None = None) -> RGBImage:
    """RGB pixels, of the first frame if there are several. Alpha is composited over white.

    Floats run from 0 to 1, or to 255. Images that share a `scaler` are read at the same bit depth.
    """
    name = describe(source, role)
    return convert_image(_load_pixels(source, name), name, scaler or BitDepthScaler())


def read_mask(source: ImageSource) -> Bool[np.ndarray, "height width"]:
    """True where a cut-out is opaque, a label is not 0, or else the image is at least half bright."""
    name = describe(source, "mask")
    pixels = _load_pixels(source, name)
    if pixels.ndim == 3 and pixels.shape[2] == 4 and (pixels[..., 3] != pixels[:1, :1, 3]).any():
        pixels = pixels[..., 3]
    if pixels.dtype.kind in "iu" and pixels.size and pixels.max() <= _MAX_MASK_LABEL:
        pixels = pixels > 0
    brightness = convert_image(pixels, name, BitDepthScaler(), background_level=0).max(axis=2)
    return brightness > (127 if pixels.dtype.kind == "f" else brightness.max() // 2)


def convert_image(
    pixels: np.ndarray, name: str, scaler: BitDepthScaler, background_level: int = 255
) -> RGBImage:
    """Validate the shape of `pixels`, and convert them to 8-bit RGB."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise InputError(f"{name} has shape {pixels.shape}: expected (height, width) or (height, width, 3)")
    validate_pixel_count(pixels.shape[1], len(pixels), name)
    return convert_to_rgb(pixels, name, background_level, scaler)


def validate_pixel_count(width: int, height: int, name: str) -> None:
    if width * height > MOST_PIXELS:
        raise _create_size_error(name)


class ImageFile:
    """An open image file with one or more frames. Decoding errors are raised as `InputError`."""

    def __init__(self, path: str | os.PathLike[str], name: str) -> None:
        self.name, self._path, self._open_files = name, path, ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def list_frame_indices(self) -> Sequence[int]:
        """The frames of an animation or a TIFF stack, without previews, depth maps and thumbnails."""
        with _translate_errors(self.name):
            image = self._image
            if image.format in _ANIMATION_FORMATS:
                return range(int(image.info.get("default_image", False)), image.n_frames)
            return _list_tiff_pages(image) if image.format == "TIFF" else [image.tell()]

    def decode_frame(self, index: int | None = None) -> np.ndarray:
        """Oriented samples in the file's own dtype. Without `index`, those of the primary image."""
        with _translate_errors(self.name):
            image = self._image
            if index is not None:
                image.seek(index)
            validate_pixel_count(image.width, image.height, self.name)
            if image.format in ("JPEG", "MPO"):
                return self._decode_jpeg()
            if image.tile and _get_raw_mode(image.tile[0]).startswith(("RGB;16", "RGBA;16", "RGBX;16")):
                return self._decode_16_bit_colour()
            return _convert_to_array(image)

    def get_frame_duration(self) -> float | None:
        """The duration in milliseconds of the frame that was decoded last, if the file stores one."""
        duration = self._image.info.get("duration")
        # Players show GIF frames with a delay under 20 ms for 100 ms.
        return 100 if self._image.format == "GIF" and (duration or 0) < 20 else duration or None

    def _open_image(self) -> Any:
        # A file object, because Pillow applies the orientation twice to some TIFFs that it opens by path.
        file = self._open_files.enter_context(open(self._path, "rb"))  # noqa: SIM115
        if file.peek(12)[4:12] in _HEIC_BRANDS:
            _register_heic_decoder(self.name)
        return _parse_header(file)

    @cached_property
    def _image(self) -> Any:
        return self._open_image()

    @cached_property
    def _low_byte_image(self) -> Any:
        return self._open_image()

    def _decode_16_bit_colour(self) -> np.ndarray:
        """Pillow keeps the high byte of each sample. With the byte order swapped, it keeps the low byte."""
        image = self._low_byte_image
        image.seek(self._image.tell())
        image.tile = [_swap_byte_order(tile) for tile in image.tile]
        return _convert_to_array(self._image).astype(np.uint16) << 8 | _convert_to_array(image)

    def _decode_jpeg(self) -> np.ndarray:
        """Accept a file that lacks only its end-of-image marker, and refuse one that lacks image data."""
        try:
            return _convert_to_array(self._image)
        except OSError:
            with open(self._path, "rb") as file:
                content = file.read().removesuffix(b"\xff")
            # If two paddings decode to the same pixels, the decoder used neither as image data.
            paddings = (_create_jpeg_padding(filler) for filler in (b"\x00", b"\xaa"))
            first, second = (_convert_to_array(_parse_header(io.BytesIO(content + end))) for end in paddings)
            if not np.array_equal(first, second):
                raise
            return first


def _load_pixels(source: ImageSource, name: str) -> np.ndarray:
    if isinstance(source, Image.Image):
        return _convert_to_array(source)
    if isinstance(source, str | os.PathLike):
        with ImageFile(source, name) as file:
            return file.decode_frame()
    try:
        return np.asarray(source)
    except ValueError:
        raise InputError(f"{name} is not a rectangular array of numbers") from None


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, MemoryError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name} does not exist") from None
    except Image.DecompressionBombError:
        raise _create_size_error(name) from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is not an image that can be read: use JPEG, PNG, WebP or TIFF") from None
    except Exception as error:  # Pillow's decoders raise many exception types for corrupt data
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{name} cannot be read ({cause}): copy or export it again") from None


def _create_size_error(name: str) -> InputError:
    return InputError(f"{name} has more than {MOST_PIXELS:,} pixels: scale it down")


def _register_heic_decoder(name: str) -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise InputError(f"{name} is HEIC: pip install 'bodyprior[heic]', or export it as JPEG") from None
    register_heif_opener()


def _parse_header(file: BinaryIO) -> Image.Image:
    Image.init()
    return Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN])


def _list_tiff_pages(image: Any) -> list[int]:
    sizes: dict[int, tuple[int, int] | None] = {}
    index = 0
    try:
        while True:
            image.seek(index)
            if index == 0 or not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _TIFF_THUMBNAIL_OR_MASK:
                sizes[index] = image.size
            index += 1
    except EOFError:
        # Pages that all differ in size from the first are thumbnails without the tag.
        return list(sizes) if list(sizes.values()).count(sizes[0]) > 1 else [0]
    except Exception:  # a corrupt page is listed, so that its error follows the frames before it
        return [*sizes, index]


def _get_raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _swap_byte_order(tile: Any) -> Any:
    raw_mode = _get_raw_mode(tile)
    swapped = raw_mode[:-1] + ("L" if raw_mode.endswith("B") else "B")
    return tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)


def _create_jpeg_padding(filler: bytes) -> bytes:
    """Filler after each of the eight restart markers, then the end-of-image marker."""
    return b"".join(filler * 32 + bytes([0xFF, marker]) for marker in (*range(0xD0, 0xD8), 0xD9))


def _convert_to_array(image: Image.Image) -> np.ndarray:
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # convert() would clip these at 255
        return np.asarray(image)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        # Viewers ignore a profile that is corrupt or describes another colour space.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return np.asarray(ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB"))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))
