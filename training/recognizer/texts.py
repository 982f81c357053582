"""What generated lines say. A stretch between two `RAISE`, `LOWER` or `STRIKE` is set so."""

import random
import re
import string
import unicodedata
from functools import cache
from typing import Final

from faker import Faker

from pagemeter.engine.ocr.networks.line_network import CURRENCY_SIGNS, SYMBOLS
from training import fonts
from training.pages import values
from training.pages.words import Words

RAISE, LOWER, STRIKE = "\x01", "\x02", "\x03"
SHAPE: Final = "\x04"
"""Stands for something that is no character."""

_LATIN: Final = {
    "en_US": 30,
    "de_DE": 7,
    "fr_FR": 8,
    "es_ES": 3,
    "it_IT": 2,
    "nl_NL": 2,
    "pt_BR": 2,
    "da_DK": 1,
}
_ACCENTED: Final = ("pl_PL", "cs_CZ", "tr_TR", "hu_HU", "ro_RO", "vi_VN", "lt_LT")
_OTHER_SCRIPTS: Final = (
    "ru_RU",
    "ru_RU",
    "el_GR",
    "ja_JP",
    "ja_JP",
    "zh_CN",
    "he_IL",
    "ar_AA",
    "hi_IN",
    "ka_GE",
    "th_TH",
    "hy_AM",
)
_NEGATIVES: Final = (
    "-{c}{n}",
    "\u2212{c}{n}",
    "({c}{n})",
    "{c}{n}-",
    "{c}-{n}",
    "- {c}{n}",
    "+{c}{n}",
    "\u2212{n}",
)
# What may stand around a word of prose. Most words have nothing.
_PUNCTUATED: Final = (
    *["{}"] * 60,
    *("“{}”", '"{}"', "({})", "{};", "{}:", "{}\u2019s", "{}'s", "{}-", "{}—", "\u2018{}\u2019"),
    *("{}!", "«{}»", "{}/", "{} &", "{},", "{},", "{}.,", "{}).", "l\u2019{}", "[{}]", "{}."),
)
# Each # becomes a digit.
_RECEIPT_NUMBERS: Final = (
    *("##:##", "##:##:##", "# x", "#x#.##", "@ #.##"),
    *("########", "****####", "#", "No.##", "##/##/##"),
)
_LONE: Final = (
    *string.digits * 3,
    *"111111",
    *"----\u2013—",
    "11",
    "10",
    "17",
    "1.",
    "0%",
    "1)",
    *"xXIlOoAS*•$%+✓☐☒",
)


@cache
def _english() -> list[str]:
    """SCOWL's list, whose licence allows any use."""
    listing = fonts.unpack("wamerican") / "usr/share/dict/american-english"
    return [word for word in listing.read_text().split() if "'" not in word or word[0] < "c"]


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale, use_weighting=False)


class Texts:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self._words = {locale: Words(rng, locale) for locale in _LATIN}
        for locale in (*_ACCENTED, *_OTHER_SCRIPTS):
            _faker(locale).seed_instance(rng.getrandbits(32))

    def line(self) -> tuple[str, str]:
        """Its kind, and its text."""
        kinds = {
            self._prose: 42,
            self._cells: 22,
            self._receipt: 13,
            self._contact: 7,
            self._lone: 9,
            self._random: 4,
            self._options: 2.5,
            self._accented: 2.5,
            self._other_script: 4,
            self._shapes: 3,
        }
        [kind] = self.rng.choices(list(kinds), list(kinds.values()))
        [self.words] = self.rng.choices(list(self._words.values()), list(_LATIN.values()))
        text = " ".join(kind().replace("\xad", "").split())
        if self.rng.random() < 0.18:
            text = self._with_strikes(text)
        return kind.__name__.strip("_"), text

    def _word(self) -> str:
        is_rare = self.words.locale == "en_US" and self.rng.random() < 0.5
        word = self.rng.choice(_english()) if is_rare else self.words.word()
        if self.words.locale != "en_US" and self.rng.random() < 0.15:
            # A rare accent must be seen, and not guessed from the word.
            accents = "\u0300\u0301\u0302\u0302\u0303\u0308"
            word = re.sub("[aeiou]", lambda v: v[0] + self.rng.choice(accents), word, count=1)
        return unicodedata.normalize("NFC", word)

    def _prose(self) -> str:
        rng, parts = self.rng, self.words.sentence(4, 12).split()
        for n in range(len(parts)):
            form = rng.choice(_PUNCTUATED)
            word = rng.choice(
                [parts[n]] * 12 + [self._word()] * 7 + [self._word().title()] * 2 + [""]
            )
            parts[n] = form.format(word or self._amount()) + self._mark(0.02)
        text = " ".join(parts[rng.randrange(2) :] or parts)
        return rng.choice([text] * 8 + [text.upper(), text.title()])

    def _mark(self, share: float) -> str:
        rng = self.rng
        if rng.random() >= share:
            return ""
        number = str(rng.choice([rng.randint(1, 9)] * 3 + [rng.randint(10, 40)]))
        raised = rng.choice(
            [number] * 8
            + [f"({number})", f"{number},{rng.randint(2, 9)}", f"-{number}", *"abc", "th"]
        )
        return rng.choice(
            [f"{RAISE}{raised}{RAISE}"] * 4
            + [f"{LOWER}{rng.choice([number[0], *'in2'])}{LOWER}", "*", "†", "°", "®"]
        )

    def _amount(self) -> str:
        rng = self.rng
        number = values.plain_numbers(self.words, rng.choice([None, 2, 2]))()
        if rng.random() < 0.15:  # Like digits in a row are the easiest to miscount.
            number = re.sub(r"\d", lambda digit: rng.choice(["1", "1", "0", digit[0]]), number)
        sign = rng.choice(
            [""] * 10 + ["$", "$", "$ ", "€", "£", "£"] + rng.choices(CURRENCY_SIGNS, k=9)
        )
        form = rng.choice(["{c}{n}"] * 14 + ["{n} {c}", "{n}{c}", "{n}%", *_NEGATIVES])
        return form.format(c=sign, n=number.replace(",", "'") if rng.random() < 0.02 else number)

    def _cells(self) -> str:
        rng, words = self.rng, self.words
        kinds = [self._amount] * 6 + [
            values.dates(words),
            values.codes(words),
            self._word,
            self._lone,
        ]
        kinds += [lambda: re.sub(r"[_^⁵]", "", values.numbers(words)())] * 2
        return " ".join(
            rng.choice(kinds)() + self._mark(0.1) for _ in range(rng.choice([1, 1, 1, 2, 3, 5]))
        )

    def _receipt(self) -> str:
        rng = self.rng
        kinds = [lambda: self._word()[: rng.randint(2, 12)].upper()] * 5 + [self._amount] * 2
        kinds += [lambda: self.words.fake.numerify(rng.choice(_RECEIPT_NUMBERS))] * 2
        return " ".join(
            rng.choice(kinds)() + rng.choice(["", "", "", "", ":", " :", ".", " #"])
            for _ in range(rng.randint(1, 5))
        )

    def _contact(self) -> str:
        fake = self.words.fake
        kinds = (
            fake.name,
            fake.company,
            fake.street_address,
            fake.phone_number,
            fake.email,
            fake.url,
            fake.iban,
            fake.city,
            fake.file_path,
        )
        return self.rng.choice(kinds)() + self.rng.choice(
            ["", "", "", f" {fake.postcode()}", " " + "." * 30 + " 12"]
        )

    def _lone(self) -> str:
        return self.rng.choice(_LONE)

    def _random(self) -> str:
        rng = self.rng
        pool = rng.choice(
            [
                SYMBOLS[2:],
                SYMBOLS[2:],
                string.ascii_uppercase + string.digits * 3 + "-/. ",
                "Il1O0 S5B8",
            ]
        )
        return " ".join(
            rng.choice([self._word(), "".join(rng.choices(pool, k=rng.randint(1, 7)))])
            for _ in range(4)
        )

    def _options(self) -> str:
        return " ".join(
            f"{self.rng.choice('☐☐☒☒•')} {self._word().title()}"
            for _ in range(self.rng.randint(1, 3))
        )

    def _accented(self) -> str:
        fake, rng = _faker(self.rng.choice(_ACCENTED)), self.rng
        signs = rng.choices("αβγδθλμπσΣΩΔ→←∑√∞≈≠∈½¼™■▲", k=2)
        return rng.choice(
            [f"{fake.name()} {fake.city()} {fake.sentence()}"] * 2
            + [f"{self._word()} {signs[0]} = {self._amount()} {signs[1]}"]
        )

    def _other_script(self) -> str:
        fake = _faker(self.rng.choice(_OTHER_SCRIPTS))
        text = self.rng.choice([fake.sentence, fake.name, fake.word, fake.address])()
        return self.rng.choice(
            [text, text, text.upper(), f"{self._word()} {text}", f"{text} {self._amount()}"]
        )

    def _shapes(self) -> str:
        """The detector also finds logos, signatures and barcodes, which must not read well."""
        return SHAPE * self.rng.choice([1, 1, 1, 2, 4]) + self.rng.choice(
            ["", "", f" {self._word()}"]
        )

    def _with_strikes(self, text: str) -> str:
        words = text.split(" ")
        start = self.rng.randrange(len(words))
        stop = self.rng.choice([start + 1, start + 1, start + 3, len(words)])
        if self.rng.random() < 0.2 and (digits := list(re.finditer(r"\d", text))):
            at = self.rng.choice(digits)  # Tracked changes may replace one digit of a number.
            return (
                f"{text[: at.start()]}{STRIKE}{self.rng.randrange(10)}{STRIKE}{text[at.start() :]}"
            )
        struck = STRIKE + " ".join(words[start:stop]) + STRIKE
        replacement = self.rng.choice(
            ["", self._word(), self._amount(), f"4{self.rng.randrange(99)}"]
        )
        return " ".join([*words[:start], struck + replacement, *words[stop:]])
