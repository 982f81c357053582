"""RC4 and AES, which the standard library lacks.

They open files whose key anyone can derive, so they guard no secret and need not run in
constant time.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Final, NamedTuple

BLOCK_BYTES: Final = 16
_BLOCK: Final = struct.Struct(">4I")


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
        block = _last_round(_BLOCK.pack(a, b, c, d), box, 5, last)
        a, b, c, d = _BLOCK.unpack(block)
        out += block
    return bytes(out)


def aes_cbc_decrypt(key: bytes, iv: bytes, ciphertext: bytes) -> bytes:
    """FIPS 197, 5.3.5 (the equivalent inverse cipher), on whole blocks."""
    forward_box = _forward().box
    box, (t0, t1, t2, t3) = _inverse()
    last, *middle, (k0, k1, k2, k3) = _round_keys(key)

    def unmixed(word: int) -> int:
        w, x, y, z = word.to_bytes(4).translate(forward_box)
        return t0[w] ^ t1[x] ^ t2[y] ^ t3[z]

    middle = [[unmixed(word) for word in round_key] for round_key in reversed(middle)]
    out = bytearray()
    for a, b, c, d in _BLOCK.iter_unpack(ciphertext):
        a, b, c, d = a ^ k0, b ^ k1, c ^ k2, d ^ k3
        for r0, r1, r2, r3 in middle:
            a, b, c, d = (
                t0[a >> 24] ^ t1[d >> 16 & 255] ^ t2[c >> 8 & 255] ^ t3[b & 255] ^ r0,
                t0[b >> 24] ^ t1[a >> 16 & 255] ^ t2[d >> 8 & 255] ^ t3[c & 255] ^ r1,
                t0[c >> 24] ^ t1[b >> 16 & 255] ^ t2[a >> 8 & 255] ^ t3[d & 255] ^ r2,
                t0[d >> 24] ^ t1[c >> 16 & 255] ^ t2[b >> 8 & 255] ^ t3[a & 255] ^ r3,
            )
        out += _last_round(_BLOCK.pack(a, b, c, d), box, 13, last)
    return _xor(out, (iv + ciphertext)[: len(out)])


def _last_round(state: bytes, box: bytes, stride: int, round_key: Sequence[int]) -> bytes:
    # Shifting the rows takes every 5th byte, cyclically, and shifting them back every 13th.
    return _xor((state * stride)[::stride].translate(box), _BLOCK.pack(*round_key))


def _xor(one: bytes | bytearray, other: bytes) -> bytes:
    return (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one))


def _round_keys(key: bytes) -> list[list[int]]:
    """FIPS 197, 5.2, for a key of 16 or 32 bytes."""
    box, length = _forward().box, len(key) // 4
    words, constants = list(struct.unpack(f">{length}I", key)), _powers(2)
    for i in range(length, 4 * (length + 7)):
        word = words[-1].to_bytes(4)
        if i % length == 0:
            word = _xor((word[1:] + word[:1]).translate(box), bytes([next(constants), 0, 0, 0]))
        elif i % length == 4:
            word = word.translate(box)
        words.append(words[-length] ^ int.from_bytes(word))
    return [words[i : i + 4] for i in range(0, len(words), 4)]


class _Round(NamedTuple):
    """The S-box, and one T-table per row, which combines SubBytes and MixColumns."""

    box: bytes
    tables: list[list[int]]

    @classmethod
    def of(cls, box: bytes, mix: Sequence[int]) -> "_Round":
        columns = [bytes(_times(byte, factor) for factor in mix) for byte in box]
        return cls(
            box, [[int.from_bytes(c[-row:] + c[:-row]) for c in columns] for row in range(4)]
        )


@cache
def _forward() -> _Round:
    """FIPS 197, 5.1.1: each byte's inverse in the field, under an affine map."""
    powers = list(_powers(3))
    inverses = {power: powers[-exponent] for exponent, power in enumerate(powers)} | {0: 0}
    spread = [x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4 for x in map(inverses.__getitem__, range(256))]
    return _Round.of(bytes(x & 255 ^ x >> 8 ^ 0x63 for x in spread), mix=(2, 1, 1, 3))


@cache
def _inverse() -> _Round:
    return _Round.of(bytes(map(_forward().box.index, range(256))), mix=(14, 9, 13, 11))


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
