"""Running text in several languages, from Faker's word lists (MIT)."""

import random
from functools import cache
from typing import Final

from faker import Faker

LOCALES: Final = {
    "en_US": 60,
    "de_DE": 8,
    "fr_FR": 6,
    "es_ES": 3,
    "it_IT": 3,
    "nl_NL": 3,
    "ja_JP": 6,
    "ar_AA": 2,
    "he_IL": 2,
}


@cache
def _faker(locale: str) -> tuple[Faker, list[str], list[str]]:
    fake = Faker(locale, use_weighting=False)
    words = list(fake.get_words_list())
    return fake, words, sorted(words, key=len)[:80]


class Words:
    def __init__(self, rng: random.Random, locale: str) -> None:
        self.rng, self.locale = rng, locale
        self.fake, self._all, self._short = _faker(locale)
        self.fake.seed_instance(rng.getrandbits(32))
        self.is_unspaced, self.is_right_to_left = locale == "ja_JP", locale in ("ar_AA", "he_IL")
        self._hyphenates = rng.random() < 0.5 and not (self.is_unspaced or self.is_right_to_left)

    def word(self) -> str:
        rng = self.rng
        return rng.choice(self._all) + (rng.choice(self._all) if rng.random() < 0.06 else "")

    def phrase(self, least: int, most: int, case: str = "sentence") -> str:
        """`case` is `lower`, `sentence`, `title` or `upper`."""
        count = self.rng.randint(least, most)
        words = [
            self.rng.choice(self._short)
            if 0 < n < count - 1 and self.rng.random() < 0.35
            else self.word()
            for n in range(count)
        ]
        text = ("" if self.is_unspaced else " ").join(words)
        cased = {
            "sentence": text[:1].upper() + text[1:],
            "title": text.title(),
            "upper": text.upper(),
        }
        return cased.get(case, text)

    def sentence(self, least: int = 5, most: int = 28) -> str:
        rng, parts = self.rng, []
        for _ in range(rng.randint(1, 3) if most > 12 else 1):
            part = self.phrase(max(1, least // 2), max(least, most // 2), "lower")
            if rng.random() < 0.25:
                part += f" {self._insertion()} {self.phrase(1, 4, 'lower')}"
            parts.append(part)
        text = ("、" if self.is_unspaced else ", ").join(parts)
        return text[0].upper() + text[1:] + ("。" if self.is_unspaced else rng.choice("........?:"))

    def paragraph(self, least: int = 1, most: int = 6) -> str:
        space = "" if self.is_unspaced else " "
        text = space.join(self.sentence() for _ in range(self.rng.randint(least, most)))
        if self._hyphenates:
            words = text.split(" ")
            text = " ".join(
                f"{w[:3]}\xad{w[3:]}" if len(w) > 5 and w.isalpha() else w for w in words
            )
        return text

    def _insertion(self) -> str:
        rng, n = self.rng, self.rng.randint(1, 99)
        return rng.choice(
            [
                *(
                    str(n),
                    f"{1950 + n}",
                    f"{n}.{n % 10}%",
                    f"${n * 137:,}",
                    f"[{n}]",
                    f"({1930 + n})",
                ),
                *(
                    f"Table {n % 9}",
                    f"Figure {n % 9}",
                    f"page {n}",
                    f"({self.phrase(1, 4, 'lower')})",
                ),
                *(self.phrase(1, 3, "title"), self.word()[:4].upper(), f"{n} {n + 1}", "\u2013"),
            ]
        )

    def address(self) -> list[str]:
        fake, rng = self.fake, self.rng
        lines = [fake.company()] * (rng.random() < 0.7) + [fake.name()] * (rng.random() < 0.5)
        lines += fake.address().splitlines()
        extras = [fake.country(), fake.phone_number(), fake.email(), f"Tel: {fake.phone_number()}"]
        return lines + rng.sample(extras, rng.choice([0, 0, 1, 2, 3]))
