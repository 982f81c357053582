from datetime import date

import pytest

from pagemeter.extraction.printed import Conventions, parse_amount, parse_date


@pytest.mark.parametrize(
    ("printed", "separator", "value"),
    [
        ("$1,234.50", ".", "1234.50"),
        ("1.234,50 €", ".", "1234.50"),
        ("1\u202f234,50 EUR", ",", "1234.50"),
        ("CHF 1'234.50", ".", "1234.50"),
        ("₹1,23,456.00", ".", "123456.00"),
        ("Rs.500/-", ".", "500"),
        ("12,- €", ",", "12"),
        ("€ 1.250,-", ".", "1250"),
        ("12€50", ".", "12.50"),
        ("12.50 CR", ".", "-12.50"),
        (".50", ".", "0.50"),
        ("1.234", ".", "1.234"),
        ("1.234", ",", "1234"),
        ("1,234", ".", "1234"),
        ("1,234,567", ",", "1234567"),
        ("0.125", ",", "0.125"),
        ("12,50", ".", "12.50"),
        ("-$5.00", ".", "-5.00"),
        ("€ \u22125,00", ",", "-5.00"),
        ("RM-0.02", ".", "-0.02"),
        ("5.00-", ".", "-5.00"),
        ("($5.00)", ".", "-5.00"),
        ("-0.00", ".", "0.00"),
        ("19 %", ".", "19"),
    ],
)
def test_an_amount_keeps_its_sign_and_its_decimals(printed, separator, value):
    assert str(parse_amount(printed, separator)) == value


@pytest.mark.parametrize("printed", ["", "free", "2 x 3.00", "12.03.2026", "1,2,3", "9" * 100])
def test_text_without_exactly_one_number_is_no_amount(printed):
    assert parse_amount(printed) is None


@pytest.mark.parametrize(
    "printed",
    [
        *("2026-03-14", "14/03/2026", "3/14/26", "14.3.26", "14MAR26", "14-Mar-2026"),
        *("March 14th, 2026", "Saturday, 14 March 2026 10:30", "14. März 2026", "14 mars 2026"),
        *("14 de marzo de 2026", "14 marzo 2026", "14 mrt. 2026", "14/03/202610:30"),
        *("14. Mrz 2026", "14. MARZ 2026", "February 2 - March 14, 2026"),
    ],
)
def test_a_date_with_one_reading_needs_no_order(printed):
    assert parse_date(printed) == parse_date(printed, "MDY") == date(2026, 3, 14)


@pytest.mark.parametrize(
    "printed",
    [
        *("March 2026", "14 March", "31/02/2026", "tomorrow", "1.3.2026 - 14.3.2026"),
        *("May 1-31, 2026", "15 March 20.00", "Lunch set 10.50", "Take Out 5.00"),
    ],
)
def test_no_part_of_a_date_is_made_up(printed):
    assert parse_date(printed, "DMY") is None


@pytest.mark.parametrize(
    ("rest", "month"),
    [
        ("Thank you", None),
        ("Due 25/04/2026", 4),
        ("Due 04/25/2026, VAT included", 3),
        ("25/04/2026 and 04/25/2026", None),
        ("Portland, OR 97201", 3),
        ("Total £12.00", 4),
        ("Montant TTC", 4),
        ("Toronto M5V 2T6, HST and GST", None),
        ("Portland, OR 97201 to London SW1A 1AA", None),
    ],
)
def test_the_rest_of_the_document_settles_day_and_month(rest, month):
    found = parse_date("03/04/2026", Conventions(["03/04/2026", rest]).date_order)
    assert (found and found.month) == month


@pytest.mark.parametrize(
    ("text", "separator"), [("12,50 on 01.02.2026", ","), ("€12.50", "."), ("Rp 25.000", ",")]
)
def test_the_decimal_separator_is_that_of_the_cents_or_of_the_region(text, separator):
    assert Conventions([text]).decimal_separator == separator
