import numpy as np
import pytest

from pagemeter.datamodel.tree import Block
from pagemeter.documents.raster import PageImage
from pagemeter.export.images import add_images

NOISE = PageImage(np.random.default_rng(0).integers(0, 256, (500, 500, 3), np.uint8), 1000, 1000)


@pytest.mark.parametrize(("bytes_max", "fits"), [(1_000_000, True), (10_000, True), (500, False)])
def test_figures_are_scaled_down_to_share_the_limit(bytes_max, fits):
    boxes = [(0, 0, 1000, 800), (900, 900, 1000, 1000)]
    figures = [Block("", "figure", box) for box in boxes]
    add_images(figures, NOISE, bytes_max)
    assert [bool(figure.image) for figure in figures] == [fits, fits]
    assert sum(len(figure.image or "") for figure in figures) <= bytes_max
