import pytest

from pagemeter.engine.superscripts import to_subscript, to_superscript


@pytest.mark.parametrize(
    ("text", "written"),
    [("12", "¹²"), ("-3", "⁻³"), ("1,2", "¹,²"), ("a)", "ᵃ⁾"), ("²", "²"), ("1.5", "^(1.5)"),
     ("Q", "^(Q)"), ("st", "st"), ("TM", "™"), ("®", "®"), ("**", "**"), ("[4]", "[4]")],
)  # fmt: skip
def test_superscript(text, written):
    assert to_superscript(text) == written


@pytest.mark.parametrize(("text", "written"), [("2", "₂"), ("max", "ₘₐₓ"), ("b2", "_(b2)")])
def test_subscript(text, written):
    assert to_subscript(text) == written
