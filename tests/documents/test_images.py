import struct
import zlib

import pytest

from pagemeter.documents.images import count_image, verify_image
from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem
from pagemeter.settings import IMAGE_PIXELS_MAX
from tests.fixtures.huge import A0_AT_400_DPI, PHONE_PHOTO, heic_grid
from tests.fixtures.scans import encode, text_image

PIXELS_MAX = 250_000_000
IMAGE = text_image("The first line of the page", "and then the second", "and the third")
FRAMES = {"save_all": True, "append_images": [text_image("Another frame")]}
PNG, JPEG, WEBP = (encode(IMAGE, format) for format in ("PNG", "JPEG", "WEBP"))
PROGRESSIVE = encode(IMAGE, "JPEG", progressive=True)
VIDEO = b"\x00\x00\x00\x18ftypmp42" + bytes(range(256)) * 20


def chunk(kind, body):
    return struct.pack("!I", len(body)) + kind + body + struct.pack("!I", zlib.crc32(kind + body))


def png_claiming(width, height):
    return PNG[:8] + chunk(b"IHDR", struct.pack("!II", width, height) + PNG[24:29]) + PNG[33:]


def first_half(data):
    return data[: len(data) // 2]


def overwritten(data, patch):
    middle = len(data) // 2
    return data[:middle] + patch + data[middle + len(patch) :]


def refusal(function, data, *args):
    with pytest.raises(Problem) as refused:
        function(data, sniff(data), *args)
    return refused.value


SOUND = {
    "PNG": PNG,
    "JPEG": JPEG,
    "WebP": WEBP,
    "progressive JPEG": PROGRESSIVE,
    "CMYK JPEG": encode(IMAGE.convert("CMYK"), "JPEG"),
    "JPEG with a depth map": encode(IMAGE, "MPO", **FRAMES),
    "motion photo": JPEG + VIDEO,
    "JPEG padded before its end": JPEG[:-2] + bytes(500) + JPEG[-2:],
    "PNG with trailing bytes": PNG + VIDEO,
    "WebP with trailing bytes": WEBP + VIDEO,
    "PNG with megabytes of metadata": (
        PNG[:33] + chunk(b"zTXt", b"History\0\0" + zlib.compress(b"x" * 3_000_000)) + PNG[33:]
    ),
}

DAMAGED = {
    "PNG cut off": first_half(PNG),
    "PNG without its end": PNG[:-12],
    "PNG with changed bytes": overwritten(PNG, b"oops"),
    "PNG with too few rows": png_claiming(IMAGE.width, 2 * IMAGE.height),
    "JPEG cut off": first_half(JPEG),
    "JPEG cut off and closed": first_half(JPEG) + b"\xff\xd9",
    "JPEG with a hole": overwritten(JPEG, bytes(1024)),
    "progressive JPEG cut off": first_half(PROGRESSIVE),
    "WebP cut off": first_half(WEBP),
}


@pytest.mark.parametrize("data", SOUND.values(), ids=list(SOUND))
def test_sound_image_is_one_page(data):
    verify_image(data, sniff(data))
    assert count_image(data, sniff(data), PIXELS_MAX) == 1


@pytest.mark.parametrize("data", DAMAGED.values(), ids=list(DAMAGED))
def test_damaged_image_is_unreadable(data):
    problem = refusal(verify_image, data)
    assert problem.code is Code.UNREADABLE_DOCUMENT
    assert problem.cause


@pytest.mark.parametrize("data", [PNG, JPEG, WEBP], ids=sniff)
def test_broken_header_is_not_counted(data):
    assert refusal(count_image, data[:20], PIXELS_MAX).code is Code.UNREADABLE_DOCUMENT


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_animation_is_not_counted(format):
    problem = refusal(count_image, encode(IMAGE, format, **FRAMES), PIXELS_MAX)
    assert problem.code is Code.UNREADABLE_DOCUMENT
    assert "animated" in problem.detail


def test_pixel_limit_is_ours_and_is_held_against_the_header():
    at_limit, past_limit = png_claiming(25_000, 10_000), png_claiming(25_000, 10_001)
    assert count_image(at_limit, sniff(at_limit), PIXELS_MAX) == 1
    problem = refusal(count_image, past_limit, PIXELS_MAX)
    assert problem.code is Code.DOCUMENT_TOO_LARGE
    assert "25,000 by 10,001" in problem.detail


def jpeg_claiming(width, height, mode="RGB", **options):
    data = encode(IMAGE.convert(mode), "JPEG", progressive=True, **options)
    at = data.index(b"\xff\xc2") + 5
    return data[:at] + struct.pack("!2H", height, width) + data[at + 4 :]


@pytest.mark.parametrize("size", [PHONE_PHOTO, A0_AT_400_DPI])
def test_the_largest_ordinary_images_are_counted(size):
    jpegs = [jpeg_claiming(*size, subsampling=kind) for kind in ("4:2:0", "4:2:2", "4:4:4")]
    for data in (png_claiming(*size), heic_grid(size), jpeg_claiming(*size, "CMYK"), *jpegs):
        assert count_image(data, sniff(data), IMAGE_PIXELS_MAX) == 1


def test_image_that_no_worker_can_decode_is_refused_unless_the_limit_is_raised():
    data = heic_grid(A0_AT_400_DPI, bits=10)
    problem = refusal(count_image, data, IMAGE_PIXELS_MAX)
    assert problem.code is Code.DOCUMENT_TOO_LARGE
    assert "1,200 MB to decode" in problem.detail
    assert count_image(data, sniff(data), 2 * IMAGE_PIXELS_MAX) == 1
