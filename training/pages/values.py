"""What stands in a table's column. Each kind chooses a format once, and then gives many values."""

from collections.abc import Callable
from typing import Final

from training.pages.words import Words

Values = Callable[[], str]

_DATES: Final = (
    "%d.%m.%Y",
    "%m/%d/%Y",
    "%Y-%m-%d",
    "%d %b",
    "%d %b %Y",
    "%b %d, %Y",
    "%m/%d/%y",
    "%b-%y",
)
_CHOICES: Final = (
    *(("Yes", "No"), ("yes", "no"), ("✓", "✗"), ("X", ""), ("✓", ""), ("•", ""), ("+", "-", "++")),
    *(("M", "F"), ("Low", "Medium", "High"), ("A", "B", "C", "D"), ("NA", "ND", "NS"), ("Y", "N")),
)


def plain_numbers(words: Words, decimals: int | None = None) -> Values:
    rng = words.rng
    digits, spread = rng.choice([0.7, 1, 2, 2, 2, 3, 4, 6]), rng.choice([0.1, 0.5, 1.2])
    if decimals is None:
        decimals = rng.choice([0, 0, 0, 1, 1, 2, 2, 3, 4]) if digits < 4 else rng.choice([0, 0, 2])
    marks = str.maketrans(
        *rng.choice([(",", ",")] * 6 + [(",.", ".,"), (",.", " ,"), ("", "", ",")])
    )
    return lambda: f"{10 ** rng.gauss(digits - 0.5, spread):,.{decimals}f}".translate(marks)


def amounts(words: Words) -> Values:
    number = plain_numbers(words, 2)
    form = words.rng.choice(["{}", "{}", "{}", "${}", "$ {}", "{} €", "€ {}", "£{}", "{} EUR"])
    return lambda: form.format(number())


def numbers(words: Words) -> Values:
    rng, number = words.rng, plain_numbers(words)
    small = plain_numbers(words, rng.choice([1, 2]))
    forms = rng.choice(
        [["{0}"]] * 14
        + [
            *(
                ["{0}%"],
                ["{0}%"],
                ["{0} %"],
                ["${0}"],
                ["{0}", "{0}", "-{0}"],
                ["{0}", "\u2212{0}"],
            ),
            *(["{0}", "{0}", "({0})"], ["({1})"], ["+{1}", "-{1}"], ["{0} ± {1}"], ["{0}±{1}"]),
            *(
                ["{0} ({1})"],
                ["{0} ({1}%)"],
                ["{1} ({2}\u2013{3})"],
                ["{1}\u2013{2}"],
                ["[{1}, {2}]"],
            ),
            *(["{1}", "{1}*", "{1}**", "{1}***"], ["{1}", "<0.001", "< 0.05"], ["{0} / {1}"]),
            *(
                ["{1}M", "{1}K"],
                ["{0} ms"],
                ["{0} kg"],
                ["{1} \xd7 10⁵"],
                ["{1}e-04"],
                ["{1} to {2}"],
            ),
            *(["{0}^±{1}^"], ["{1}_±{2}_"], ["{0}", "{0}", "{0}^a^"], ["{1}^+{2}^_\u2212{3}_"]),
            *(["{0}", "{0}", "Ref."], ["{0} units"], ["{1}", "{1}", "{1} †"], ["({0}, {1}, {2})"]),
        ]
    )
    return lambda: rng.choice(forms).format(number(), small(), small(), small())


def dates(words: Words) -> Values:
    form = words.rng.choice(_DATES)
    return lambda: words.fake.date_time_ad(start_datetime=0, end_datetime=19 * 10**8).strftime(form)


def codes(words: Words) -> Values:
    form = words.rng.choice(
        ["??-####", "#####", "?#", "???", "##########", "#### #### ##", "?##.#"]
    )
    return lambda: words.fake.bothify(form).upper()


def series(words: Words) -> Values:
    rng = words.rng
    start, step, form = rng.choice(
        [
            (1, 1, "{}"),
            (1, 1, "{}."),
            (1, 1, "({})"),
            (rng.randint(1950, 2020), 1, "{}"),
            (10, 10, "{}"),
        ]
    )
    count = iter(range(start, 10**6, step))
    return lambda: form.format(next(count))


def short_texts(words: Words) -> Values:
    rng = words.rng
    options, case = (
        rng.choice(_CHOICES),
        rng.choice(["sentence", "sentence", "title", "lower", "upper"]),
    )
    return rng.choice(
        [
            *(
                lambda: rng.choice(options),
                lambda: rng.choice(options),
                words.fake.name,
                words.fake.city,
            ),
            *(lambda: words.phrase(1, 1, case), lambda: words.phrase(1, 2, case), dates(words)),
            *(codes(words), symbols(words)),
        ]
    )


def symbols(words: Words) -> Values:
    """Names with indexes. What stands between two `^` is raised, and between two `_` lowered."""
    rng = words.rng
    forms = [
        "{0}_{1}_",
        "{0}^2^",
        "{0}",
        "{0}_{1}_ ({2})",
        "{0} = {1}",
        "log({0}_{1}_)",
        "{0}_{1}_ [{2}^-1^]",
    ]
    return lambda: rng.choice(forms).format(
        rng.choice("θλΔRkMpφ"), rng.choice(["0", "12", "max", "i"]), rng.choice(["s", "eV", "%"])
    )


def row_labels(words: Words, most: int) -> Values:
    rng = words.rng
    case = rng.choice(["sentence"] * 5 + ["title", "title", "lower", "upper"])
    tails = rng.choice(
        [[""]] * 3 + [["", "", " (%)", ", n (%)", " (1)", " [12]", "-2", " 2019", "*"]]
    )
    heads = rng.choice([[""]] * 6 + [["", "+ ", "w/o ", "< ", "18\u201324 ", "- "]])
    return lambda: (
        rng.choice(heads) + words.phrase(1, rng.randint(1, most), case) + rng.choice(tails)
    )
