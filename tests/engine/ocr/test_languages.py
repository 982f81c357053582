"""Which recognizer reads a language, and what is refused."""

import pytest
from pydantic import ValidationError

from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr.scripts.languages import Languages, tesseract_name
from pagemeter.errors import Code, Problem

NAMES = {
    None: [None, "en", "ENG", "de", "ger", "deu", "pt-BR", "zh-Hant", "chi_sim", "ja", "sr-Latn"],
    "rus": ["ru", "rus", "RU", "ru_RU"],
    "ell": ["el", "gre", "ell"],
    "fas": ["fa", "per", "pes"],
    "srp": ["sr", "sr-Cyrl"],
    "uzb_cyrl": ["uz-Cyrl", "uzb-cyrl"],
    "vie": ["vi"],
    "chr": ["chr"],
}


@pytest.mark.parametrize(("name", "codes"), NAMES.items())
def test_every_code_of_a_language_goes_to_one_recognizer(name, codes):
    assert {tesseract_name(code) for code in codes} == {name}


@pytest.mark.parametrize("code", ["ko", "xx", "osd", "ru,ko"])
def test_missing_language_is_refused_with_those_that_would_be_accepted(code):
    languages = Languages(frozenset({"eng", "rus", "chi_sim", "uzb_cyrl"}))
    with pytest.raises(Problem) as refused:
        languages.check(code)
    assert refused.value.code is Code.INVALID_REQUEST
    available = refused.value.fields["languages"]
    assert {"eng", "jpn", "rus", "uzb-cyrl", "zho"} < set(available)
    assert ", ".join(available) in refused.value.detail
    for language in available:
        languages.check(language)


@pytest.mark.parametrize("codes", ["en,ru,ar", "eng+rus+ara", "eng rus ara", "ru-RU, ar"])
def test_language_may_be_a_list(codes):
    languages = Languages(frozenset({"ara", "eng", "kor", "rus"}))
    language = OcrOptions(language=codes).language
    languages.check(language)
    assert languages.candidates(language).scripts == (("ara",), ("rus",))


@pytest.mark.parametrize("codes", ["ru,", ",ru", "en,,ru", "en;ru", ",".join(["ru"] * 9)])
def test_malformed_list_is_refused(codes):
    with pytest.raises(ValidationError):
        OcrOptions(language=codes)


@pytest.mark.parametrize("language", [None, "en"])
def test_installed_languages_are_tried_by_script_with_the_most_used_first(language):
    languages = Languages(frozenset({"bul", "deu", "ell", "eng", "rus", "uzb_cyrl"}))
    assert languages.candidates(language).scripts == (("ell",), ("rus", "bul", "uzb_cyrl"))


def test_without_tesseract_only_the_bundled_languages_are_read(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    languages = Languages.installed()
    languages.check("fr")
    with pytest.raises(Problem, match="cannot read the language 'ru'") as refused:
        languages.check("ru")
    assert "rus" not in refused.value.fields["languages"]
