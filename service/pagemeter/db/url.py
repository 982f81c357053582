"""Translates a libpq URL, as hosted databases hand them out, into one that asyncpg reads.

asyncpg sends any option that it does not know to the server, which refuses the connection.
docs/deployment.md says what becomes of each option.
"""

import os
import ssl
from dataclasses import dataclass, field
from typing import Final
from urllib.parse import parse_qsl, quote, urlencode

from pagemeter.errors import SetupError

_ENVIRONMENT: Final = {
    "channel_binding": "PGCHANNELBINDING",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "gssencmode": "PGGSSENCMODE",
    "require_auth": "PGREQUIREAUTH",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
}
# Tuning that has no bearing on security. The last two are Supabase's hints to other clients.
_IGNORED: Final = (
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
    *("tcp_user_timeout", "fallback_application_name", "load_balance_hosts"),
    *("sslcompression", "sslsni", "pgbouncer", "supa"),
)
# Security options that the driver lacks, each with the values that demand nothing of it.
_UNSUPPORTED: Final = {
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "require_auth": (),
    "requirepeer": (),
    "sslcrldir": (),
}


@dataclass(frozen=True)
class DriverUrl:
    dsn: str = field(repr=False)
    connect_seconds: int | None


def translate(url: str) -> DriverUrl:
    address, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    if given.get("ssl") == "true":  # JDBC's spelling, which libpq also reads.
        del given["ssl"]
        given.setdefault("sslmode", "require")
    inherited = {name: value for name, key in _ENVIRONMENT.items() if (value := os.getenv(key))}
    options = {name: value for name, value in (inherited | given).items() if name not in _IGNORED}

    for name, harmless in _UNSUPPORTED.items():
        if name in options and options.pop(name) not in harmless:
            raise _invalid(f"the driver cannot enforce `{name}`")
    seconds = options.pop("connect_timeout", "0")
    if not seconds.isdecimal():
        raise _invalid("`connect_timeout` must be a whole number of seconds")
    _translate_tls(options)
    query = urlencode(options, quote_via=quote, safe="/")
    return DriverUrl(f"{address}?{query}" if query else address, int(seconds) or None)


def _translate_tls(options: dict[str, str]) -> None:
    binding = options.pop("channel_binding", "prefer")
    if binding not in ("disable", "prefer", "require"):
        raise _invalid("`channel_binding` must be disable, prefer or require")
    if binding == "require":
        # asyncpg has no channel binding. A verified certificate also stops a man in the middle.
        options.setdefault("sslrootcert", "system")
    if binding == "require" or options.get("sslrootcert") == "system":
        if options.get("sslmode") == "disable":
            raise _invalid("`sslmode=disable` contradicts `channel_binding` or `sslrootcert`")
        options["sslmode"] = "verify-full"
    if options.get("sslrootcert") == "system":
        if not (bundle := ssl.get_default_verify_paths().cafile):
            raise _invalid("this system has no CA certificates, so name a file in `sslrootcert`")
        options["sslrootcert"] = bundle


def _invalid(fault: str) -> SetupError:
    return SetupError(f"PAGEMETER_DATABASE_URL: {fault}.")
