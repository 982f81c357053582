"""Our RC4 and AES, against published vectors and another implementation."""

import random

import pytest
from Crypto.Cipher import AES, ARC4
from hypothesis import given
from hypothesis import strategies as st

from pdfcount._ciphers import aes_cbc_decrypt, aes_cbc_encrypt, rc4

FIPS_BLOCK = "00112233445566778899aabbccddeeff"
NIST_BLOCKS = "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51"
ZEROS, COUNTING = bytes(16).hex(), bytes(range(16)).hex()
AES_VECTORS = {
    "FIPS 197, C.1": (COUNTING, ZEROS, FIPS_BLOCK, "69c4e0d86a7b0430d8cdb78070b4c55a"),
    "FIPS 197, C.3": (
        bytes(range(32)).hex(),
        ZEROS,
        FIPS_BLOCK,
        "8ea2b7ca516745bfeafc49904b496089",
    ),
    "SP 800-38A, F.2.1": (
        "2b7e151628aed2a6abf7158809cf4f3c",
        COUNTING,
        NIST_BLOCKS,
        "7649abac8119b246cee98e9b12e9197d5086cb9b507219ee95db113a917678b2",
    ),
    "SP 800-38A, F.2.5": (
        "603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4",
        COUNTING,
        NIST_BLOCKS,
        "f58c4c04d6e5f1ba779eabfb5f7bfbd69cfc4e967edb808d679f777bc6702c7d",
    ),
}


@pytest.mark.parametrize("vector", AES_VECTORS.values(), ids=list(AES_VECTORS))
def test_aes_gives_the_published_values(vector):
    key, iv, plain, ciphertext = map(bytes.fromhex, vector)
    assert aes_cbc_encrypt(key, iv, plain) == ciphertext
    assert aes_cbc_decrypt(key, iv, ciphertext) == plain


@pytest.mark.parametrize(
    ("key_bytes", "stream"),
    [(5, "b2396305f03dc027ccc3524a0a1118a8"), (16, "9ac7cc9a609d1ef7b2932899cde41b97")],
)
def test_rc4_gives_the_key_streams_of_rfc_6229(key_bytes, stream):
    assert rc4(bytes(range(1, key_bytes + 1)), bytes(16)).hex() == stream


@given(st.binary(min_size=32, max_size=32), st.sampled_from([16, 32]), st.binary(max_size=600))
def test_both_agree_with_pycryptodome(secret, key_bytes, data):
    key, iv, blocks = secret[:key_bytes], secret[16:], data[: len(data) // 16 * 16]
    assert rc4(key[:7], data) == ARC4.new(key[:7]).encrypt(data)
    assert aes_cbc_encrypt(key, iv, blocks) == AES.new(key, AES.MODE_CBC, iv).encrypt(blocks)
    assert aes_cbc_decrypt(key, iv, blocks) == AES.new(key, AES.MODE_CBC, iv).decrypt(blocks)


def test_aes_decrypts_data_of_several_chunks():
    key, iv, data = bytes(range(32)), bytes(range(16)), random.Random(1).randbytes(100_000)
    assert aes_cbc_decrypt(key, iv, data) == AES.new(key, AES.MODE_CBC, iv).decrypt(data)
