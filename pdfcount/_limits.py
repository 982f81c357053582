"""Every bound on the work that a file can cause.

Work is counted, never timed, so that a file gets the same answer on every machine.
"""

from typing import Final

from pdfcount._refusal import Reason, Refusal

# Mail gateways and web servers put junk before the header; other readers look this far.
HEADER_WINDOW_BYTES: Final = 1024

# Real files have had 80 KB of padding after %%EOF. This is 1 MiB of it, and room for `startxref`.
TRAILING_WINDOW_BYTES: Final = 1025 * 1024

# Each save adds a section, and any look-up may have to ask them all. Real files have had 177.
XREF_SECTIONS_MAX: Final = 1024

# Applies to arrays and dictionaries, and to the page tree. Neither is read by recursion: CPython's
# calls are several times slower at some stack depths, so a file must not control the depth.
NESTING_LEVELS_MAX: Final = 64

# The longest chain of references that is followed to reach a value.
REFERENCE_HOPS_MAX: Final = 32

# Opening an object stream may need a value from another, though no known writer does that.
OPENING_STREAMS_MAX: Final = 3

# Readers hold a count in 32 bits, and differ on what a larger one means.
PAGES_MAX: Final = 2**31 - 1

# The same holds for an object number: where it wraps around, it names another object.
OBJECT_NUMBER_MAX: Final = 2**31 - 1

# Deflate can expand about a thousandfold. The budget covers the whole document,
# because a cap on each stream is defeated by sending many streams.
INFLATED_BYTES_MAX: Final = 32 * 1024 * 1024

# A regular expression cannot be interrupted, so its input is limited to this size. That is enough
# for a /Kids array of 350,000 pages.
OBJECT_BYTES_MAX: Final = 4 * 1024 * 1024

# A failed read can stop before its work is charged to the budget. Only the page-size code continues
# after a failure, so its failures are limited.
GEOMETRY_FAILURES_MAX: Final = 3

# A step is about one token's work: at worst about a microsecond, and 100 bytes of memory. Every
# loop whose length depends on the file spends steps, at the rates below. A count takes about fifty
# steps, and a walk 20 to 70 for each page.
STEPS_MAX: Final = 1_000_000

# Decryption takes time but keeps almost no memory, so it has these steps before it draws on the
# others. A 1,000-page manual with AES-256 and 100 links a page needs them.
CIPHER_STEPS_MAX: Final = 700_000

STEPS_PER_ITEM: Final = 2  # of an array or a dictionary
STEPS_PER_MEMBER: Final = 1  # of an object stream, read or not
STEPS_PER_OBJECT: Final = 8  # its entry, its header and its place in the cache
STEPS_PER_OLDER_ENTRY: Final = 3  # read to see that its generation is no higher
STEPS_PER_STREAM: Final = 20
STEPS_PER_SUBSECTION: Final = 5
STEPS_PER_NODE: Final = 4
STEPS_PER_BOX: Final = 6
STEPS_PER_KEY: Final = 190  # setting up a cipher
STEPS_PER_ENCRYPTED_BLOCK: Final = 8  # AES, a block at a time, in revision 6's password hash
AES_BYTES_PER_STEP: Final = {16: 13, 32: 10}  # decrypted, by the length of the key
RC4_BYTES_PER_STEP: Final = 6
COPIED_BYTES_PER_STEP: Final = 100  # kept in memory, and not otherwise read
SCANNED_BYTES_PER_STEP: Final = 48  # passed over by a regular expression or a slice
DEFLATED_BYTES_PER_STEP: Final = 12  # a dozen bytes can make zlib build new Huffman tables
SUMMED_BYTES_PER_STEP: Final = 12  # un-predicted a column at a time
PREDICTED_BYTES_PER_STEP: Final = 2  # un-predicted a byte at a time


class Budget:
    """The steps and inflated bytes that remain for one call on one document."""

    __slots__ = ("cipher_steps", "inflated_bytes", "steps")

    def __init__(self) -> None:
        self.steps = STEPS_MAX
        self.cipher_steps = CIPHER_STEPS_MAX
        self.inflated_bytes = INFLATED_BYTES_MAX

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise out_of_steps()

    def spend_on_cipher(self, steps: int) -> None:
        """Spend the steps for some data, and those for setting up its key."""
        steps += STEPS_PER_KEY
        covered = min(steps, self.cipher_steps)
        self.cipher_steps -= covered
        self.spend(steps - covered)

    def spend_inflated(self, size_bytes: int) -> None:
        if size_bytes > self.inflated_bytes:
            raise Refusal(
                Reason.TOO_LARGE, f"streams inflate to over {INFLATED_BYTES_MAX >> 20} MiB"
            )
        self.inflated_bytes -= size_bytes


def out_of_steps() -> Refusal:
    return Refusal(Reason.TOO_LARGE, f"reading it takes over {STEPS_MAX} steps")
