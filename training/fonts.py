"""The fonts that the generators print with. They are unpacked into the cache, not installed."""

import subprocess
import tempfile
from pathlib import Path
from typing import Final

from training import CACHE

FOLDER: Final = CACHE / "fonts"

# Debian's packages. Each is in the public domain, or under the OFL or the Apache, BSD, Bitstream
# Vera, GUST or IPA licence. None of these restricts what is made with a font.
PACKAGES: Final = (
    *("liberation2", "crosextra-carlito", "crosextra-caladea", "ebgaramond", "lato", "cabin", "go"),
    *("courier-prime", "inconsolata", "linuxlibertine", "sil-charis", "oldstandard", "b612", "cmu"),
    *("noto-core", "noto-mono", "inter", "comic-neue", "dosis", "karla", "quicksand", "play"),
    *("vollkorn", "league-spartan", "league-mono", "jetbrains-mono", "dotgothic16", "sil-andika"),
    *("cantarell", "oxygen", "sil-gentiumplus", "open-sans", "roboto-unhinted", "roboto-slab"),
    *("clear-sans", "dejavu-core", "dejavu-extra", "texgyre", "lmodern", "ipafont-gothic", "3270"),
    *("ocr-a", "ocr-b"),
)


def unpack(package: str, into: Path = CACHE) -> Path:
    """The files of one of Debian's packages."""
    if not (into / package).exists():
        into.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
            [archive] = Path(folder).iterdir()
            subprocess.run(["dpkg", "--extract", archive, into / package], check=True)
    return into / package


def fetch() -> Path:
    for name in PACKAGES:
        unpack(f"fonts-{name}", FOLDER)
    return FOLDER


def files() -> list[Path]:
    return sorted(path for path in fetch().rglob("*.[ot]tf") if not path.is_symlink())
