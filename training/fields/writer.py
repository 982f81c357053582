"""The words, names and number formats of one document."""

import random
import re
import string
import tomllib
from collections.abc import Mapping
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any, Final, TypeVar

from dateparser.languages.loader import default_loader

from pagemeter.extraction.printed.dates import MONTHS
from training.pages.words import Words

_T = TypeVar("_T")

_FOLDER: Final = Path(__file__).parent
REGIONS: Final = tomllib.loads((_FOLDER / "regions.toml").read_text())
_DEFAULTS: Final = REGIONS.pop("default")
_ONSETS: Final = "b ch d f g h j k l m n p r s t w y sh"
_RHYMES: Final = "a a i u o e an ang eng ong in un ah ar ai ee oon ok at im"


@cache
def _wording(language: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / "wording" / f"{language}.toml").read_text())


class Writer:
    def __init__(self, rng: random.Random, is_receipt: bool) -> None:
        self.rng, self.is_receipt = rng, is_receipt
        locale = self.pick({name: r["weights"][is_receipt] for name, r in REGIONS.items()})
        # A firm abroad may write in English.
        self.language = "en" if self.chance(0.06) else REGIONS[locale].get("language", locale[:2])
        self.region = _DEFAULTS | _wording("en") | _wording(self.language) | REGIONS[locale]
        self.fake = Words(rng, "en_GB" if "streets" in self.region else locale).fake
        self.words = Words(rng, "en_US" if self.language == "en" else locale)
        self.sign, self.tax = self.say("signs"), self.say("taxes")
        self.is_whole = self.chance(self.region["whole"])
        self._marks, self._date_form = self.say("numbers"), self.say("dates")
        is_after = self._marks[1] == "," and self.chance(0.75)
        forms = ["{1} {0}", "{1} {0}", "{1}{0}"] if is_after else ["{0}{1}", "{0} {1}"]
        self._money_form = rng.choice(forms)
        self._negative = self.pick({"-{}": 8, "({})": 1, "{}-": 1, "- {}": 0.5})

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, weights: Mapping[_T, float]) -> _T:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def say(self, key: str) -> str:
        """One of the key's alternatives, with its digits and letters drawn."""
        options = self.region[key].split("|")
        return self.draw(options[int(len(options) * self.rng.random() ** 1.6)])

    def draw(self, form: str) -> str:
        pools = {"§": string.digits, "¤": string.ascii_uppercase}
        form = re.sub("[§¤]", lambda found: self.rng.choice(pools[found[0]]), form)
        return re.sub("{name}", lambda _: self.name(), form)

    def number(self, value: float, decimals: int = 2) -> str:
        marks = str.maketrans(",.", self._marks)
        return f"{value:,.{decimals}f}".translate(marks).replace("_", "")

    def money(self, cents: int, has_sign: bool, decimals: int = 2) -> str:
        text = self.number(abs(cents) / 100, 0 if self.is_whole else decimals)
        if cents < 0 and self._negative == "-{}" and self.chance(0.5):
            text, cents = f"-{text}", -cents
        text = self._money_form.format(self.sign, text) if has_sign else text
        return self._negative.format(text) if cents < 0 else text

    def date(self, day: date) -> str:
        names = default_loader.get_locale(self.language).info[MONTHS[day.month - 1]]
        names = sorted((name.title() for name in names if len(name) > 2), key=len)
        form = self.say("dates") if self.chance(0.05) else self._date_form
        return day.strftime(form.format(day=day.day, m=day.month, mon=names[0], month=names[-1]))

    def some_day(self) -> date:
        return date(2008, 1, 1) + timedelta(self.rng.randrange(8000))

    def time(self) -> str:
        form = self.rng.choice(
            ["1§:3§", "1§:2§:4§", "§:1§ PM", "0§:5§:0§ AM", "§:4§pm", "1§:0§:2§"]
        )
        return self.draw(form)

    def name(self) -> str:
        rng = self.rng
        if self.chance(0.6 if "streets" in self.region else 0.2):
            count = rng.choice([1, 1, 2, 2, 3])
            parts = (rng.choice(p.split()) for _ in range(count) for p in (_ONSETS, _RHYMES))
            return "".join(parts).title()
        return self.fake.last_name() if self.chance(0.5) else self.words.word().title()

    def person(self) -> str:
        if "streets" in self.region and self.chance(0.7):
            return " ".join(self.name() for _ in range(self.rng.randint(1, 3)))
        return self.fake.name()

    def brand(self) -> str:
        forms = {"{name}": 5, "{name} {name}": 4, "{name} {name} {name}": 1, "¤¤¤": 1}
        forms |= {"{name} & {name}": 0.7, "¤¤ {name}": 0.7, "{name}'s": 0.7, "§§ {name}": 0.3}
        forms |= {"¤.¤. {name}": 0.3, "{name}-{name}": 0.3, "{name} §§": 0.2, "{name}§§": 0.1}
        forms |= {"The {name} {name}": 0.5, "{name} {name} & {name} {name}": 0.5}
        name = self.draw(self.pick(forms))
        if "prefixes" in self.region and self.chance(0.2):
            return f"{self.say('prefixes')} {name}"
        for _ in range(self.pick({0: 4, 1: 5, 2: 1})):
            trade = self.rng.choice(self.region["trades"].split("|"))
            is_first = self.chance(0.1 if self.language == "en" else 0.6)
            name = (
                f"{trade} {name}" if is_first else f"{name}{self.pick({' ': 8, ' & ': 1})}{trade}"
            )
        return name

    def company(self, brand: str = "") -> str:
        return f"{brand or self.brand()} {self.say('forms')}".replace(" ,", ",")

    def address(self) -> list[str]:
        if "streets" in self.region:
            keys = ["streets", *["districts"] * self.chance(0.7), "towns"]
            return [self.say(key) for key in keys]
        lines = self.fake.address().splitlines()
        return lines + [self.fake.country()] * self.chance(0.2)

    def phone(self) -> str:
        return self.say("phones") if "phones" in self.region else self.fake.phone_number()

    def site(self) -> str:
        start = self.rng.choice(["www.", "info@", "https://www.", "Email: sales@", ""])
        return f"{start}{self.name().lower()}.{self.rng.choice(['com', 'com', 'net', 'de', 'eu'])}"

    def iban(self) -> str:
        iban = self.fake.iban()
        return " ".join(re.findall("..?.?.?", iban)) if self.chance(0.6) else iban

    def goods(self, words_max: int) -> str:
        makers = {
            self.words.word: 5,
            self.name: 2,
            lambda: self.rng.choice(self.region["goods"].split("|")): 2,
        }
        words = [self.pick(makers)() for _ in range(self.rng.randint(1, words_max))]
        for _ in range(self.pick({0: 6, 1: 3, 2: 1})):
            size = self.say("sizes").format(words=self.words.word())
            words.insert(self.rng.randint(1, len(words)), size)
        text = " ".join(words)
        return text[0].upper() + text[1:]
