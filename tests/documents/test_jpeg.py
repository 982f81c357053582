"""A progressive JPEG that is decoded a component at a time, as the largest ones are."""

import io

import numpy as np
import pytest
from PIL import Image

from pagemeter.documents.decoders.pillow import SplitJpegPicture
from pagemeter.errors import Problem
from tests.fixtures.scans import encode

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 40, 3), "u1"))
PHOTO = NOISE.resize((301, 203))


def progressive(mode="RGB", **options):
    return encode(PHOTO.convert(mode), "JPEG", progressive=True, subsampling=0, **options)


def as_ycck(data):
    transform = data.index(b"Adobe") + 11
    return data[:transform] + b"\2" + data[transform + 1 :]


SOUND = {
    "YCbCr": progressive(),
    "RGB": progressive(keep_rgb=True),
    "CMYK": progressive("CMYK"),
    "YCCK": as_ycck(progressive("CMYK")),
    "restart markers": progressive(restart_marker_blocks=7),
    "with a video after it": progressive() + b"\0\0\0\x18ftypmp42\xff\xda",
}


@pytest.mark.parametrize("data", SOUND.values(), ids=list(SOUND))
def test_it_has_the_pixels_that_libjpeg_gives(data):
    SplitJpegPicture(data).verify()
    picture = SplitJpegPicture(data)
    picture.load()
    whole = np.asarray(Image.open(io.BytesIO(data)), int)
    assert np.abs(np.asarray(picture.whole()) - whole).max() <= 2


PLAIN = SOUND["YCbCr"]
DC_SCAN, MIDDLE = PLAIN.index(b"\xff\xda") + 100, len(PLAIN) // 2
DAMAGED = {
    "cut in the first scan": PLAIN[:DC_SCAN] + b"\xff\xd9",
    "a piece of the first scan lost": PLAIN[:DC_SCAN] + PLAIN[DC_SCAN + 200 :],
    "a piece of the first scan repeated": PLAIN[: DC_SCAN + 200] + PLAIN[DC_SCAN:],
    "cut between scans": PLAIN[: PLAIN.rindex(b"\xff\xda")],
    "cut off and closed": PLAIN[:MIDDLE] + b"\xff\xd9",
}


@pytest.mark.parametrize("data", DAMAGED.values(), ids=list(DAMAGED))
def test_damage_is_found(data):
    with pytest.raises((Problem, ValueError, OSError), match=r"cut off|truncated"):
        SplitJpegPicture(data).verify()
