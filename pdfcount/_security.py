"""The standard security handler (7.6.4).

A file that only limits printing or copying opens with the empty password, in any viewer.
"""

import hashlib
from collections.abc import Iterator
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
from pdfcount._passwords import encodings_of, truncate
from pdfcount._refusal import Reason, Refusal
from pdfcount._values import Dictionary, Ref, Value

# What a password is padded with (7.6.4.3.2).
_PADDING: Final = bytes.fromhex("28BF4E5E4E758A4164004E56FFFA01082E2E00B6D0683E802F0CA9FE6453697A")
# For each /V, the revisions that go with it and the crypt filter methods that it allows.
_REVISIONS: Final = {1: (2, 3), 2: (2, 3), 4: (4,), 5: (5, 6)}
_METHODS: Final = {4: ("None", "V2", "AESV2"), 5: ("None", "AESV3")}


class Security:
    """The constructor refuses the file unless `password` or the empty password opens it."""

    def __init__(
        self, trailer: Dictionary, resolve: Resolve, budget: Budget, password: str | bytes
    ) -> None:
        self._resolve, self._budget = resolve, budget
        self._entries = self._dictionary(trailer.get("Encrypt"), "/Encrypt")
        if self._get("Filter") != "Standard":
            raise Refusal(Reason.ENCRYPTED, "the security handler is not the standard one")
        version, self._revision = self._integer("V"), self._integer("R")
        if self._revision not in _REVISIONS.get(version, ()):
            raise Refusal(Reason.ENCRYPTED, f"/V {version} with /R {self._revision}")

        self._version = version
        self._user = self._string("U", 48 if version == 5 else 32)
        self._file_id = b"" if version == 5 else self._first_id(trailer)
        self.password, self._is_owner = self._authenticate(password)
        self._method = self._stream_method(version)
        key_name = "OE" if self._is_owner else "UE"
        self._encrypted_key = self._string(key_name, 32) if version == 5 else b""

    def _authenticate(self, given: str | bytes) -> tuple[bytes, bool]:
        """The bytes that open the file, and whether they are the owner's password."""
        if isinstance(given, bytes):  # These were found before, so they are tried first.
            candidates = [truncate(given, self._revision), b""]
        else:
            candidates = [b"", *encodings_of(given, self._revision)]
        for password in dict.fromkeys(candidates):
            if self._is_user_password(password):
                return password, False
            if not password:
                continue  # Viewers do not try it as the owner's.
            if self._version < 5:
                for recovered in filter(self._is_user_password, self._user_passwords(password)):
                    return recovered, False
            elif self._is_owner_password(password):
                return password, True
        tried = "the given password" if given else "the empty password"
        raise Refusal(Reason.PASSWORD_REQUIRED, f"{tried} does not open it")

    def _is_user_password(self, password: bytes) -> bool:
        """Algorithms 6 and 11."""
        if self._version == 5:
            return self._hash(password, self._user[32:40]) == self._user[:32]
        key = self._md5_key(password)
        known = _PADDING if self._revision == 2 else _md5(_PADDING + self._file_id)
        return self._user.startswith(self._rc4_rounds(key, known))

    @cached_property
    def _file_key(self) -> bytes:
        """Algorithms 2 and 2.A. The latter costs a second slow hash, so this waits until needed."""
        if self._version < 5:
            return self._md5_key(self.password)
        if self._is_owner:
            key = self._hash(self.password, self._string("O", 48)[40:], self._user)
        else:
            key = self._hash(self.password, self._user[40:])
        return aes_cbc_decrypt(key, bytes(BLOCK_BYTES), self._encrypted_key)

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

    def _md5_key(self, password: bytes) -> bytes:
        """Algorithm 2."""
        seed = _pad(password) + self._string("O", 32)
        seed += (self._integer("P") % 2**32).to_bytes(4, "little") + self._file_id
        if self._revision == 4 and self._get("EncryptMetadata") is False:
            seed += b"\xff\xff\xff\xff"
        return self._md5_rounds(seed, self._key_bytes)

    def _user_passwords(self, owner_password: bytes) -> Iterator[bytes]:
        """Algorithm 7: /O is the user's password, encrypted with the owner's.

        The standard hashes the whole digest in each round, and qpdf only a key's length of it.
        """
        for hashed_bytes in dict.fromkeys([16, self._key_bytes]):
            key = self._md5_rounds(_pad(owner_password), hashed_bytes)[: self._key_bytes]
            yield _unpad(self._rc4_rounds(key, self._string("O", 32)))

    def _md5_rounds(self, seed: bytes, length: int) -> bytes:
        digest = _md5(seed)[:length]
        for _ in range(50 if self._revision > 2 else 0):
            digest = _md5(digest)[:length]
        return digest

    def _rc4_rounds(self, key: bytes, data: bytes) -> bytes:
        """Each round is an XOR with a key stream, so this both encrypts and decrypts."""
        for turn in range(20 if self._revision > 2 else 1):
            data = rc4(bytes(byte ^ turn for byte in key), data)
        return data

    @cached_property
    def _key_bytes(self) -> int:
        if self._version != 2:
            return 16 if self._version == 4 else 5
        length = 40 if self._get("Length") is None else self._integer("Length")
        if length in range(5, 17):  # Some writers give bytes, and no number of bits is so small.
            return length
        if length not in range(40, 129, 8):
            raise Refusal(Reason.MALFORMED, "/Encrypt's /Length is not that of a key")
        return length // 8

    def _first_id(self, trailer: Dictionary) -> bytes:
        match self._resolve(trailer.get("ID")):
            case list([link, *_]) if isinstance(first := self._resolve(link), bytes):
                return first
        return b""

    # Revisions 5 and 6: SHA-2 and AES-256.

    def _is_owner_password(self, password: bytes) -> bool:
        """Algorithm 12."""
        owner = self._string("O", 48)
        return self._hash(password, owner[32:40], self._user) == owner[:32]

    def _hash(self, password: bytes, salt: bytes, user_entry: bytes = b"") -> bytes:
        """Algorithm 2.B, whose rounds end by the 287th. Revision 5 has none."""
        key, rounds = hashlib.sha256(password + salt + user_entry).digest(), count(1)
        done = self._revision == 5
        while not done:
            plain = (password + key + user_entry) * 64
            # A password is bounded by its own length. A long one must not use up the file's steps.
            if not password:
                self._budget.spend_on_cipher(len(plain) // BLOCK_BYTES * STEPS_PER_ENCRYPTED_BLOCK)
            mixed = aes_cbc_encrypt(key[:16], key[16:32], plain)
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


def _pad(password: bytes) -> bytes:
    return (password + _PADDING)[: len(_PADDING)]


def _unpad(padded: bytes) -> bytes:
    return next(padded[:end] for end in count() if _pad(padded[:end]) == padded)


def _md5(data: bytes) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()
