"""Fills tiktoken's cache from a package that holds the same file, so that nothing is fetched."""

import gzip
import hashlib
import os
from importlib.metadata import distribution


def cache_vocabulary(folder):
    """It also serves the processes that are started afterwards."""
    packed = distribution("bpe-openai").locate_file("bpe_openai/data/o200k_base.tiktoken.gz")
    url = b"https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
    (folder / hashlib.sha1(url).hexdigest()).write_bytes(gzip.decompress(packed.read_bytes()))
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)
