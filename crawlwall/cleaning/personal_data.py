"""What counts as personal data in text, as patterns."""

import re
from collections.abc import Sequence

UNRESERVED = "3[0-9]|[46][1-9A-Fa-f]|[57][0-9Aa]|2[DdEe]|5[Ff]"
"""Escapes of letters, digits, `-`, `.` and `_`. They are undone before the search."""

_HEX = "[0-9A-Fa-f]"
# The digits of an escape, as in `%2213800138000%22`, are no part of what follows them.
_AFTER_ESCAPE = rf"(?<=%{_HEX}{{2}}|%25{_HEX}{{2}}|\\x{_HEX}{{2}}|\\u{_HEX}{{4}})"
_NUMBER_STARTS = f"(?:(?<![0-9])|{_AFTER_ESCAPE})"
_SPACER = "(?:[ +-]|%20|%2520)"
_BIRTHDAY = "[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"

MOBILE = "1[3-9][0-9]{9}"
SPACED_MOBILE = f"1[3-9][0-9]{_SPACER}[0-9]{{4}}{_SPACER}[0-9]{{4}}"
ID_NUMBER = f"[1-9][0-9]{{5}}(?:(?:18|19|20){_BIRTHDAY}[0-9]{{3}}[0-9Xx]|{_BIRTHDAY}[0-9]{{3}})"

# `logo@2x.png` is a file.
_DOMAIN = (
    r"(?:[A-Za-z0-9-]{1,63}+\.){1,8}"
    r"(?!(?i:png|jpe?g|gif|webp|avif|svg|css|js)(?![A-Za-z]))[A-Za-z]{2,24}+"
)
_MAILBOX = r"[\w.+-]{1,64}+"
EMAIL = f"{_MAILBOX}@{_DOMAIN}"
_ENCODED_EMAIL = rf"{_MAILBOX}(?:%(?:25)?2[Bb]{_MAILBOX})?(?:@|%40|%2540|\\u0040){_DOMAIN}"
_EMAIL_STARTS = rf"(?:(?<![\w.+%\\-])|{_AFTER_ESCAPE}(?<!%25))"

SECRET_ENDINGS = (
    "password",
    "passwd",
    "pwd",
    "pass",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "access_key",
    "secret_key",
    "authorization",
    "sessionid",
    "session_id",
    "sessid",
    "jwt",
    "cookie",
    "signature",
)
"""A parameter is a secret when its name ends like this, such as `access_token` or `newPwd2`."""
RARER_ENDINGS = (
    *("credential", "credentials", "otp", "cvv", "cvc", "csrf", "private_key", "privatekey"),
    *("accesskey", "secretkey", "card_number", "cardnumber", "samlresponse", "assertion"),
)
"""Looked for only before a `=`."""
SECRET_WORDS = ("auth", "pin", "pw", "sid", "sig", "session")
"""Too short to count as the end of a longer word."""
SECRET_WHEN_LONG, LONG = ("code", "key", "ticket"), 16
"""`code=CAN` is an airport, and `code=` with a long value is an OAuth login."""

_WORD_STARTS = f"(?:(?<![A-Za-z0-9])|{_AFTER_ESCAPE})"
_EQUALS = "%(?:25)?3[Dd]"
_BRACKET = r"(?:\]|%(?:25)?5[Dd])?"
_SUFFIX = f"(?:_?confirm(?:ation)?|_?[0-9])?{_BRACKET}"
_WEB_TOKEN = r"eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+"
_QUOTE = r'(?:\\?"|\\x22|%(?:25)?22)'
_BLANKS = "(?:[ +]|%20){0,4}+"
_BLANK_LINE = r"(?:\\x0D\\x0A|\\r\\n|%0D%0A){2}"
_COOKIE_NAME = r"[\w.-]{1,64}"
_UNTIL = r"(?:[^{ends}%]++|%(?!{escaped})){{1,4096}}+"


def secret_name(cookies: Sequence[str] = ()) -> str:
    endings = "|".join(map(re.escape, (*SECRET_ENDINGS, *cookies)))
    # `compass` and `bypass` are not passwords.
    return f"(?i:(?:{endings})(?<!compass)(?<!bypass){_SUFFIX})"


def _any_of(names: Sequence[str]) -> str:
    return f"(?i:{'|'.join(names)})"


def finder(cookies: Sequence[str] | None) -> str:
    """For the library `regex`. The last group that took part is the value, at the match's end.

    Without `cookies` it finds only contacts. A name is looked back at from the mark that follows
    it, so that most characters cost one test.
    """
    number = f"({ID_NUMBER})|(?:(?:00)?86)?({MOBILE}|{SPACED_MOBILE})"
    contacts = [
        rf"(?=[\w.+-]{{1,64}}+[@%\\]){_EMAIL_STARTS}({_ENCODED_EMAIL})",
        f"(?=[0-9]{{3}}){_NUMBER_STARTS}(?:{number})(?![0-9])",
    ]
    if cookies is None:
        return "|".join(contacts)
    name = secret_name(cookies)
    # In a URL inside a URL, the value ends at an encoded `&`.
    nested = _UNTIL.format(ends='&#" ', escaped="(?:25)?26")
    quoted = r'(?:[^"\\%]++|%(?!(?:25)?22)|\\(?!"|x22)){1,4096}+'
    rarer = f"(?:{_any_of(RARER_ENDINGS)}|{_WORD_STARTS}{_any_of(SECRET_WORDS)}){_BRACKET}"
    when_long = f"{_WORD_STARTS}{_any_of(SECRET_WHEN_LONG)}{_BRACKET}"
    long = f'=[^&#?" ]{{{LONG}}}|{_EQUALS}(?:(?!%(?:25)?26)[^&#" ]){{{LONG}}}'
    parameter = f"(?:(?<={name}|{rarer})|(?<={when_long})(?={long}))"
    after_names = [
        # Caddy logs each header as a list.
        rf"{_QUOTE}{_BLANKS}(?::|%(?:25)?3[Aa]){_BLANKS}\[?{_BLANKS}{_QUOTE}({quoted})",
        '": ?([0-9]++)',
        ': ([^"]++)',
        rf'{_QUOTE}{_BLANK_LINE}((?:[^"\\%]++|%(?!0D)|\\(?!x0D|r)){{1,4096}}+)',
        f"(?:>|%3[Ee])({_UNTIL.format(ends='<', escaped='3[Cc]')})",
    ]
    secrets = [
        f'(?==|{_EQUALS}){parameter}(?:=([^&#?" ]+)(?<!;)|{_EQUALS}({nested}))',
        f"(?:=|{_EQUALS})({_WEB_TOKEN})",
        f"(?={_QUOTE}|: |>|%3[Ee])(?<={name})(?:{'|'.join(after_names)})",
        r"(?:://|%3[Aa]%2[Ff]%2[Ff])([\w.-]{1,64}+:[^/?#@ ]{1,256}+)(?=@)",
        # Any cookie may be a login, so a quarantined line keeps no value of a list of them.
        f'=(?<=; {_COOKIE_NAME}=)([^;"# ]++)',
        f'=([^;"#&= ]++={{0,2}}+)(?=; {_COOKIE_NAME}+=)',
    ]
    return "|".join([rf'(?=[=%"\\:>])(?:{"|".join(secrets)})', *contacts])


def screen(cookies: Sequence[str] | None) -> str:
    """For Polars, which reads a text a hundred times as fast as `finder`, but cannot look around.

    It matches wherever that would, also once the escapes of `UNRESERVED` are undone.
    """
    escape = rf"%(?:25)?{_HEX}{{2}}|\\x{_HEX}{{2}}|\\u{_HEX}{{4}}"
    number = f"{ID_NUMBER}|(?:(?:00)?86)?(?:{MOBILE}|{SPACED_MOBILE})"
    signs = [
        rf"@|%(?:25)?40|\\u0040|%(?:{UNRESERVED})",
        f"(?:^|[^0-9]|{escape})(?:{number})(?:[^0-9]|$)",
    ]
    if cookies is not None:
        endings = _any_of([*SECRET_ENDINGS, *map(re.escape, cookies)])
        equals = f"{_BRACKET}(?:=|{_EQUALS})"
        signs += [
            rf'{endings}(?i:{_SUFFIX})(?:[="\\>]|: |%(?:25)?(?:22|3[DdEe]))',
            f"{_any_of([*RARER_ENDINGS, *SECRET_WORDS])}{equals}",
            f'{_any_of(SECRET_WHEN_LONG)}{equals}[^&#" ]{{{LONG}}}',
            f"(?:=|{_EQUALS})eyJ|; [A-Za-z0-9_.-]+=",
        ]
    return "|".join(signs)


PLAINLY_UNMASKED = rf"(?<![\w.+%~\\-])(?:{MOBILE}|{ID_NUMBER}|{EMAIL})(?![\w.+%~@\\-])"
"""For the quality gate: a second, stricter reading. All it finds, `finder` finds too, so
no text that went through masking can match it."""
