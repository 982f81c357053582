"""The signs and codes of currencies."""

import re
from typing import Final

_CODES: Final = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW MAD MXN "
    "MYR NOK NZD PHP PLN SAR SEK SGD THB USD VND ZAR"
)
CODE_BY_SIGN: Final = {code: code for code in _CODES.split()} | {
    "€": "EUR",
    "Euro": "EUR",
    "EURO": "EUR",
    "euro": "EUR",
    "euros": "EUR",
    "Eur": "EUR",
    "£": "GBP",
    "₹": "INR",
    "RM": "MYR",
    "Rp": "IDR",
    "฿": "THB",
    "₱": "PHP",
    "zł": "PLN",
    "US$": "USD",
    "US $": "USD",
    "AU $": "AUD",
    "A$": "AUD",
    "AU$": "AUD",
    "C$": "CAD",
    "CA$": "CAD",
    "NZ$": "NZD",
    "S$": "SGD",
    "HK$": "HKD",
    "MX$": "MXN",
    "NT$": "TWD",
    "CN¥": "CNY",
    "R$": "BRL",
    "Kč": "CZK",
    "₩": "KRW",
    "₪": "ILS",
    "円": "JPY",
}
CODES_BY_SHARED_SIGN: Final = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "ARS", "CLP", "COP"),
    "¥": ("JPY", "CNY"),
    "Rs": ("INR",),
    "kr": ("SEK", "NOK", "DKK"),
}

_SIGNS: Final = sorted([*CODE_BY_SIGN, *CODES_BY_SHARED_SIGN], key=len, reverse=True)
_WORDS: Final = "|".join(re.escape(sign) for sign in _SIGNS if sign[0].isalpha())
_SYMBOLS: Final = "".join(sign for sign in _SIGNS if not sign[0].isalpha())
SIGN: Final = rf"(?:[{_SYMBOLS}]|(?<![^\W\d])(?:{_WORDS})(?![^\W\d]))"
