import pytest

from pagemeter.datamodel.sizes import format_size


@pytest.mark.parametrize(
    ("size_bytes", "written"),
    [
        (999, "999 bytes"),
        (65_536, "64 KiB"),
        (50_000_000, "47.6 MiB"),
        (50 * 1024**2, "50 MiB"),
        (1024**3 - 1, "1,023.9 MiB"),
        (10 * 1024**3, "10 GiB"),
    ],
)
def test_a_size_is_rounded_down_in_its_largest_unit(size_bytes, written):
    assert format_size(size_bytes) == written
