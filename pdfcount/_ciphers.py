"""RC4 and AES, which the standard library lacks.

They only open files, for a caller who has the password, and do not run in constant time.
"""

import struct
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Final, NamedTuple

BLOCK_BYTES: Final = 16
_BLOCK: Final = struct.Struct(">4I")
# A block fills the state column by column (FIPS 197, 3.4). These are its positions row by row.
_BY_ROWS: Final = tuple(4 * column + row for row in range(4) for column in range(4))
# Longer runs no longer fit the processor's cache, and are slower for each block.
_CHUNK_BYTES: Final = 32 * 1024


def rc4(key: bytes, data: bytes) -> bytes:
    """Encrypt or decrypt: the two are the same."""
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) & 255
        state[i], state[j] = state[j], state[i]

    out, i, j = bytearray(), 0, 0
    for byte in data:
        i = (i + 1) & 255
        j = (j + state[i]) & 255
        state[i], state[j] = state[j], state[i]
        out.append(byte ^ state[(state[i] + state[j]) & 255])
    return bytes(out)


def aes_cbc_encrypt(key: bytes, iv: bytes, plain: bytes) -> bytes:
    """FIPS 197, 5.1, on whole blocks."""
    box, (t0, t1, t2, t3) = _forward()
    (k0, k1, k2, k3), *middle, last = _round_keys(key)
    out = bytearray()
    a, b, c, d = _BLOCK.unpack(iv)
    for p0, p1, p2, p3 in _BLOCK.iter_unpack(plain):
        a, b, c, d = a ^ p0 ^ k0, b ^ p1 ^ k1, c ^ p2 ^ k2, d ^ p3 ^ k3
        for r0, r1, r2, r3 in middle:
            a, b, c, d = (
                t0[a >> 24] ^ t1[b >> 16 & 255] ^ t2[c >> 8 & 255] ^ t3[d & 255] ^ r0,
                t0[b >> 24] ^ t1[c >> 16 & 255] ^ t2[d >> 8 & 255] ^ t3[a & 255] ^ r1,
                t0[c >> 24] ^ t1[d >> 16 & 255] ^ t2[a >> 8 & 255] ^ t3[b & 255] ^ r2,
                t0[d >> 24] ^ t1[a >> 16 & 255] ^ t2[b >> 8 & 255] ^ t3[c & 255] ^ r3,
            )
        # The last round does not mix. Shifting the rows takes every 5th byte, cyclically.
        block = _xor((_BLOCK.pack(a, b, c, d) * 5)[::5].translate(box), _BLOCK.pack(*last))
        a, b, c, d = _BLOCK.unpack(block)
        out += block
    return bytes(out)


def aes_cbc_decrypt(key: bytes, iv: bytes, ciphertext: bytes) -> bytes:
    """FIPS 197, 5.3.5 (the equivalent inverse cipher), on whole blocks."""
    round_keys = _inverse_round_keys(key)
    chunks = (ciphertext[at : at + _CHUNK_BYTES] for at in range(0, len(ciphertext), _CHUNK_BYTES))
    out = b"".join(_decrypt_blocks(chunk, round_keys) for chunk in chunks)
    return _xor(out, (iv + ciphertext)[: len(out)])


def _decrypt_blocks(data: bytes, round_keys: list[bytes]) -> bytearray:
    """Take all blocks through each round together, which CBC allows only in decryption.

    Every step is then a call that loops in C: a slice, a `translate`, or an XOR of long integers.
    """
    first, *middle, last = round_keys
    size, blocks = len(data), len(data) // BLOCK_BYTES

    def add_key(state: int, round_key: bytes) -> bytes:
        repeated = b"".join([round_key[i : i + 1] * blocks for i in range(BLOCK_BYTES)])
        return (state ^ int.from_bytes(repeated)).to_bytes(size)

    state = add_key(int.from_bytes(_by_rows(data)), first)
    for round_key in middle:
        state = add_key(_unmix(_unshift_rows(state)), round_key)
    state = add_key(int.from_bytes(_unshift_rows(state).translate(_inverse().box)), last)

    out = bytearray(size)
    for place, i in enumerate(_BY_ROWS):
        out[i::BLOCK_BYTES] = state[place * blocks : (place + 1) * blocks]
    return out


def _by_rows(data: bytes) -> bytes:
    """Byte 0 of every block, then byte 4, and so on, so that each row of the state is one slice."""
    return b"".join([data[i::BLOCK_BYTES] for i in _BY_ROWS])


def _unshift_rows(state: bytes) -> bytes:
    row, column = len(state) // 4, len(state) // BLOCK_BYTES
    return b"".join([_rotate(state[r * row : (r + 1) * row], -r * column) for r in range(4)])


def _unmix(state: bytes) -> int:
    """InvSubBytes, then InvMixColumns."""
    mixed, row = 0, len(state) // 4
    for r, table in enumerate(_inverse().tables):
        mixed ^= int.from_bytes(_rotate(state, r * row).translate(table))
    return mixed


def _rotate(data: bytes, left: int) -> bytes:
    return data[left:] + data[:left]


def _xor(one: bytes | bytearray, other: bytes) -> bytes:
    return (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one))


def _round_keys(key: bytes) -> list[list[int]]:
    """FIPS 197, 5.2, for a key of 16 or 32 bytes."""
    box, length = _forward().box, len(key) // 4
    words, constants = list(struct.unpack(f">{length}I", key)), _powers(2)
    for i in range(length, 4 * (length + 7)):
        word = words[-1].to_bytes(4)
        if i % length == 0:
            word = _xor(_rotate(word, 1).translate(box), bytes([next(constants), 0, 0, 0]))
        elif i % length == 4:
            word = word.translate(box)
        words.append(words[-length] ^ int.from_bytes(word))
    return [words[i : i + 4] for i in range(0, len(words), 4)]


@lru_cache(maxsize=1)  # With AES-256, all of a file's streams have the same key.
def _inverse_round_keys(key: bytes) -> list[bytes]:
    """In the order of use, and row by row."""
    last, *middle, first = [_by_rows(_BLOCK.pack(*words)) for words in _round_keys(key)]
    box = _forward().box  # It cancels the InvSubBytes of `_unmix`.
    return [first, *(_unmix(k.translate(box)).to_bytes(BLOCK_BYTES) for k in middle[::-1]), last]


class _Round(NamedTuple):
    """The S-box, and one T-table per row, which combines SubBytes and MixColumns."""

    box: bytes
    tables: list[list[int]]


class _InverseRound(NamedTuple):
    """The inverse S-box, and its product with each factor of InvMixColumns."""

    box: bytes
    tables: list[bytes]


@cache
def _forward() -> _Round:
    """FIPS 197, 5.1.1: each byte's inverse in the field, under an affine map."""
    powers = list(_powers(3))
    inverses = {power: powers[-exponent] for exponent, power in enumerate(powers)} | {0: 0}
    spread = [x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4 for x in map(inverses.__getitem__, range(256))]
    box = bytes(x & 255 ^ x >> 8 ^ 0x63 for x in spread)
    columns = [bytes(_times(byte, factor) for factor in (2, 1, 1, 3)) for byte in box]
    return _Round(box, [[int.from_bytes(_rotate(c, 4 - r)) for c in columns] for r in range(4)])


@cache
def _inverse() -> _InverseRound:
    box = bytes(map(_forward().box.index, range(256)))
    return _InverseRound(box, [bytes(_times(x, factor) for x in box) for factor in (14, 11, 13, 9)])


def _powers(base: int) -> Iterator[int]:
    power = 1
    for _ in range(255):
        yield power
        power = _times(power, base)


def _times(byte: int, factor: int) -> int:
    """FIPS 197, 4.2: multiplication in GF(2^8)."""
    product = 0
    while factor:
        product ^= byte * (factor & 1)
        byte, factor = byte << 1 ^ 0x11B * (byte >> 7), factor >> 1
    return product
