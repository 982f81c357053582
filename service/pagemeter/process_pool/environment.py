"""A worker opens untrusted files, so it inherits only the variables that are listed here."""

import os
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Final

_INHERITED: Final = (
    *("PATH", "LD_LIBRARY_PATH", "TMPDIR", "LANG", "LANGUAGE", "LC_*", "TESSDATA_PREFIX"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONDONTWRITEBYTECODE"),
    # These say where fonts are.
    *("HOME", "FONTCONFIG_*", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
)

# For the pool that fetches tiktoken's vocabulary, and no other: a proxy's URL may hold a password.
VOCABULARY_DOWNLOAD: Final = (
    *("TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR"),
    *("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)

# Libraries read these as they are imported. A process for each core is faster than threads.
WORKER_ENV: Final = {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc raises this threshold to 32 MiB, and the heap keeps growing.
    "MALLOC_MMAP_THRESHOLD_": str(4 * 1024 * 1024),
    # Setting that also freezes this one, at a value that would free each line's buffers.
    "MALLOC_TRIM_THRESHOLD_": str(32 * 1024 * 1024),
}


def worker_environment(also: Collection[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, pattern) for pattern in (*_INHERITED, *also))
    } | WORKER_ENV
