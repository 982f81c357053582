"""Which engine reads a language, and what is refused."""

import pytest

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr import languages
from pagemeter.errors import Code, Problem
from pagemeter.providers import OcrRequest
from pagemeter.providers.local import LocalProvider

NAMES = {
    None: [None, "en", "ENG", "de", "ger", "deu", "pt-BR", "zh-Hant", "chi_sim", "ja", "sr-Latn"],
    "rus": ["ru", "rus", "RU", "ru_RU"],
    "ell": ["el", "gre", "ell"],
    "srp": ["sr", "sr-Cyrl"],
    "uzb_cyrl": ["uz-Cyrl", "uzb-cyrl"],
    "vie": ["vi"],
    "chr": ["chr"],
}


def check(language):
    LocalProvider(1, 1).check(
        OcrRequest(Document(b"", Format.PNG, 1), [1], OcrOptions(language=language))
    )


@pytest.mark.parametrize(("name", "codes"), NAMES.items())
def test_every_code_of_a_language_goes_to_one_engine(name, codes):
    assert {languages.tesseract_name(code) for code in codes} == {name}


@pytest.mark.parametrize("code", ["ko", "xx", "osd"])
def test_missing_language_is_refused_with_those_that_would_be_accepted(monkeypatch, code):
    monkeypatch.setattr(languages, "installed", lambda: {"eng", "rus", "chi_sim", "uzb_cyrl"})
    with pytest.raises(Problem) as refused:
        check(code)
    assert refused.value.code is Code.INVALID_REQUEST
    available = refused.value.fields["languages"]
    assert {"eng", "jpn", "rus", "uzb-cyrl", "zho"} < set(available)
    assert ", ".join(available) in refused.value.detail
    for language in available:
        check(language)


def test_without_tesseract_only_the_bundled_languages_are_read(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(languages, "installed", languages.installed.__wrapped__)
    check("fr")
    with pytest.raises(Problem, match="cannot read the language 'ru'") as refused:
        check("ru")
    assert "rus" not in refused.value.fields["languages"]
