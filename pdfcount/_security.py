"""The standard security handler (7.6.4), with the empty password only.

A file that only limits printing or copying opens with it, in any viewer.
"""

import hashlib
from functools import cached_property
from itertools import count
from typing import Final

from pdfcount._ciphers import BLOCK_BYTES, aes_cbc_decrypt, aes_cbc_encrypt, rc4
from pdfcount._filters import Resolve
from pdfcount._limits import (
    AES_BYTES_PER_STEP,
    RC4_BYTES_PER_STEP,
    STEPS_PER_ENCRYPTED_BLOCK,
    Budget,
)
from pdfcount._refusal import Reason, Refusal
from pdfcount._values import Dictionary, Ref, Value

# What the empty password is padded to (7.6.4.3.2).
_PADDING: Final = bytes.fromhex("28BF4E5E4E758A4164004E56FFFA01082E2E00B6D0683E802F0CA9FE6453697A")
# For each /V, the revisions that go with it and the crypt filter methods that it allows.
_REVISIONS: Final = {1: (2, 3), 2: (2, 3), 4: (4,), 5: (5, 6)}
_METHODS: Final = {4: ("None", "V2", "AESV2"), 5: ("None", "AESV3")}


class Security:
    """The constructor checks that the empty password opens the file, and refuses otherwise."""

    def __init__(self, trailer: Dictionary, resolve: Resolve, budget: Budget) -> None:
        self._resolve, self._budget = resolve, budget
        self._entries = self._dictionary(trailer.get("Encrypt"), "/Encrypt")
        if self._get("Filter") != "Standard":
            raise Refusal(Reason.ENCRYPTED, "the security handler is not the standard one")
        version, self._revision = self._integer("V"), self._integer("R")
        if self._revision not in _REVISIONS.get(version, ()):
            raise Refusal(Reason.ENCRYPTED, f"/V {version} with /R {self._revision}")

        if version == 5:
            self._user = self._string("U", 48)
            opens = self._hash(self._user[32:40]) == self._user[:32]
        else:
            self._user = self._string("U", 32)
            file_id = self._file_id(trailer)
            self._file_key = self._md5_key(version, file_id)
            opens = self._user.startswith(self._expected_user_entry(file_id))
        if not opens:
            raise Refusal(Reason.PASSWORD_REQUIRED, "the empty password does not open it")
        self._method = self._stream_method(version)
        self._encrypted_key = self._string("UE", 32) if version == 5 else b""

    def decrypt(self, ref: Ref, stored: bytes) -> bytes:
        """A stream's bytes, ready for its filters (7.6.3)."""
        if self._method == "None":
            return stored
        key = self._object_key(ref)
        if self._method == "V2":
            self._budget.spend_on_cipher(len(stored) // RC4_BYTES_PER_STEP)
            return rc4(key, stored)
        if len(stored) % BLOCK_BYTES or len(stored) < 2 * BLOCK_BYTES:
            raise Refusal(Reason.MALFORMED, "AES data is not an IV followed by whole blocks")
        self._budget.spend_on_cipher(len(stored) // AES_BYTES_PER_STEP[len(key)])
        plain = aes_cbc_decrypt(key, stored[:BLOCK_BYTES], stored[BLOCK_BYTES:])
        padding = plain[-1]
        if not 1 <= padding <= BLOCK_BYTES:
            raise Refusal(Reason.MALFORMED, "AES data does not end in padding")
        return plain[:-padding]

    def _object_key(self, ref: Ref) -> bytes:
        """Algorithms 1 and 1.A."""
        if self._method == "AESV3":
            return self._file_key
        name = (ref.number % 2**24).to_bytes(3, "little") + ref.generation.to_bytes(2, "little")
        salt = b"sAlT" if self._method == "AESV2" else b""
        return _md5(self._file_key + name + salt)[: len(self._file_key) + 5]

    def _stream_method(self, version: int) -> Value:
        """7.6.6: from /V 4 on, /StmF names a crypt filter, and that names the cipher."""
        if version < 4:
            return "V2"
        name = self._get("StmF")
        if name is None or name == "Identity":
            return "None"
        filters = self._dictionary(self._entries.get("CF"), "/CF")
        link = filters.get(name) if isinstance(name, str) else None
        method = self._resolve(self._dictionary(link, "/StmF's filter").get("CFM")) or "None"
        if method not in _METHODS[version]:
            raise Refusal(Reason.ENCRYPTED, f"the crypt filter's method is not one of /V {version}")
        return method

    # Revisions 2 to 4: MD5 and RC4.

    def _md5_key(self, version: int, file_id: bytes) -> bytes:
        """Algorithm 2."""
        seed = _PADDING + self._string("O", 32)
        seed += (self._integer("P") % 2**32).to_bytes(4, "little") + file_id
        if self._revision == 4 and self._get("EncryptMetadata") is False:
            seed += b"\xff\xff\xff\xff"
        length = self._key_bytes(version)
        key = _md5(seed)[:length]
        for _ in range(50 if self._revision > 2 else 0):
            key = _md5(key)[:length]
        return key

    def _expected_user_entry(self, file_id: bytes) -> bytes:
        """Algorithms 4 and 5: how /U starts, if the key is right."""
        if self._revision == 2:
            return rc4(self._file_key, _PADDING)
        proof = _md5(_PADDING + file_id)
        for turn in range(20):
            proof = rc4(bytes(byte ^ turn for byte in self._file_key), proof)
        return proof

    def _key_bytes(self, version: int) -> int:
        if version != 2:
            return 16 if version == 4 else 5
        length = 40 if self._get("Length") is None else self._integer("Length")
        if length in range(5, 17):  # Some writers give bytes, and no number of bits is so small.
            return length
        if length not in range(40, 129, 8):
            raise Refusal(Reason.MALFORMED, "/Encrypt's /Length is not that of a key")
        return length // 8

    def _file_id(self, trailer: Dictionary) -> bytes:
        match self._resolve(trailer.get("ID")):
            case list([link, *_]) if isinstance(first := self._resolve(link), bytes):
                return first
        return b""

    # Revisions 5 and 6: SHA-2 and AES-256.

    @cached_property
    def _file_key(self) -> bytes:
        """Algorithm 2.A. It costs a second slow hash, so it is computed only when needed."""
        return aes_cbc_decrypt(self._hash(self._user[40:]), bytes(BLOCK_BYTES), self._encrypted_key)

    def _hash(self, salt: bytes) -> bytes:
        """Algorithm 2.B, whose rounds end by the 287th. Revision 5 has none."""
        key, rounds = hashlib.sha256(salt).digest(), count(1)
        done = self._revision == 5
        while not done:
            self._budget.spend_on_cipher(len(key) * 64 // BLOCK_BYTES * STEPS_PER_ENCRYPTED_BLOCK)
            mixed = aes_cbc_encrypt(key[:16], key[16:32], key * 64)
            sha = (hashlib.sha256, hashlib.sha384, hashlib.sha512)[sum(mixed[:16]) % 3]
            key = sha(mixed).digest()
            done = next(rounds) >= max(64, mixed[-1] + 32)
        return key[:32]

    # The /Encrypt dictionary, whose own strings are never encrypted (7.6.2).

    def _get(self, key: str) -> Value:
        return self._resolve(self._entries.get(key))

    def _dictionary(self, link: Value, what: str) -> Dictionary:
        if not isinstance(value := self._resolve(link), dict):
            raise Refusal(Reason.MALFORMED, f"{what} is not a dictionary")
        return value

    def _integer(self, key: str) -> int:
        if type(value := self._get(key)) is not int:
            raise Refusal(Reason.MALFORMED, f"/Encrypt's /{key} is not an integer")
        return value

    def _string(self, key: str, length: int) -> bytes:
        if not isinstance(value := self._get(key), bytes):
            raise Refusal(Reason.MALFORMED, f"/Encrypt's /{key} is not a string")
        # Writers pad these with zeros, or drop the zeros at their end.
        return value[:length].ljust(length, b"\0")


def _md5(data: bytes) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()
