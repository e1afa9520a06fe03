import hmac
import json
import re
from functools import partial
from urllib.parse import quote

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

from crawlwall.cleaning import masking
from crawlwall.cleaning.masking import masked, masked_text
from crawlwall.cleaning.personal_data import (
    PLAINLY_UNMASKED,
    RARER_ENDINGS,
    SECRET_WORDS,
)
from crawlwall.logs.bridge import each_text
from crawlwall.logs.formats.events import Events
from crawlwall.model.rule_set import RuleSet
from tests.rows import COURSE, KEY, cleaned, column, combined, event, message

PHONE, NEW_PHONE = "13800138000", "19912345678"
ID18, ID15, EMAIL = "11010519491231002X", "110105491231002", "jo.doe+x@mail.example"


def token(value, key=KEY):
    digest = hmac.new(key, value.encode(), "sha256").hexdigest()[:16]
    return f"~{digest.translate(str.maketrans('0123456789', 'ghijklmnop'))}~"


def targets(cases, **options):
    rows = cleaned([combined(target) for target in cases], **options)
    return dict(zip(cases, column(rows, "target"), strict=True))


def test_personal_data_becomes_the_same_keyed_hash_however_it_is_written():
    phone, email, secret = token(PHONE), token(EMAIL), token("s3 cret&")
    cases = {
        f"/?a={PHONE}&b={NEW_PHONE}&c={PHONE}": f"/?a={phone}&b={token(NEW_PHONE)}&c={phone}",
        f"/u/{PHONE}/{PHONE}.html": f"/u/{phone}/{phone}.html",
        f"/?j=%22{PHONE}%22": f"/?j=%22{phone}%22",
        f"/?j=%2522{PHONE}%2522": f"/?j=%2522{phone}%2522",
        f"/?a=%20{PHONE}": f"/?a=%20{phone}",
        f"/?a=%2B86{PHONE}": f"/?a=%2B86{phone}",
        f"/?a=0086{PHONE}": f"/?a=0086{phone}",
        "/?a=138-0013-8000": f"/?a={phone}",
        "/?a=138%200013%208000": f"/?a={phone}",
        "/?a=" + "".join(f"%3{digit}" for digit in PHONE): f"/?a={phone}",
        f"/?id={ID18}": f"/?id={token(ID18.lower())}",
        f"/?id=%3A{ID18.lower()}": f"/?id=%3A{token(ID18.lower())}",
        f"/?id={ID15}": f"/?id={token(ID15)}",
        f"/?to={EMAIL}": f"/?to={email}",
        f"/?to={quote(EMAIL.upper())}": f"/?to={email}",
        f"/?to=%22{quote(EMAIL)}%22": f"/?to=%22{email}%22",
        f"/?to=%2522{quote(quote(EMAIL))}%2522": f"/?to=%2522{email}%2522",
        f"/?to={PHONE}@qq.example": f"/?to={token(PHONE + '@qq.example')}",
        "/?password=s3%20cret%26&a=1": f"/?password={secret}&a=1",
        "/?password=s3+cret%26": f"/?password={secret}",
        "/?user%5BPassword%5D=s3%20cret%26": f"/?user%5BPassword%5D={secret}",
        "/?%70wd=abc": f"/?pwd={token('abc')}",
        "/?access_token=abc;def": f"/?access_token={token('abc;def')}",
        "/?next=%2Fa%3Ftoken%3Dabc%26b%3D1": f"/?next=%2Fa%3Ftoken%3D{token('abc')}%26b%3D1",
        "/?j=%7B%22pwd%22%3A+%22abc%22%7D": f"/?j=%7B%22pwd%22%3A+%22{token('abc')}%22%7D",
        "/a;jsessionid=abc?b": f"/a;jsessionid={token('abc')}?b",
        "/?u=http://jo:abc@host/": f"/?u=http://{token('jo:abc')}@host/",
        f"/?password={PHONE}": f"/?password={phone}",
    }

    assert targets(cases) == cases


def test_a_plain_log_loses_the_parameters_that_the_collector_would_have_hashed():
    long, web_token = "SplxlOBeZQQYbYS6", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"
    values = {
        **dict.fromkeys(("code", "KEY", "ticket", "app_key"), long),
        **dict.fromkeys((*RARER_ENDINGS, *SECRET_WORDS, "x-Auth", "card[cvv]"), "123"),
        "t": web_token,
    }
    shapes = ("/?a=1&{}={}&b=2", "/?next=%2Fa%3F{}%3D{}%26b%3D2")
    cases = {
        shape.format(spelled, value): shape.format(spelled, token(value))
        for name, value in values.items()
        for spelled in {name, quote(name)}
        for shape in shapes
    }

    assert targets(cases) == cases


def test_what_only_looks_like_it_is_untouched():
    harmless = [
        "/?t=1738133507074",
        "/?t=1738133507",
        "/?n=12800138000",
        f"/?n={PHONE}1",
        "/?n=123456789912345",
        "/logo@2x.png",
        "/@jo",
        "/react@18.2.0/index",
        "/password/reset",
        "/?compass=north&passengers=2&token=",
        "/?code=CAN&key=fifteen-letters&monkey=sixteen-letters-or-more&spin=1&inside=2",
        "/?next=%2Fa%3Fcode%3DCAN%26b%3Dsixteen-letters-or-more",
        "/%41%E4%B8%AD?d=2026-06-01",
    ]

    assert targets(harmless) == {target: target for target in harmless}


def test_the_hash_depends_on_the_key():
    key = b"another-key-" * 8

    assert targets([f"/{PHONE}"], key=key) == {f"/{PHONE}": f"/{token(PHONE, key)}"}


def test_no_plan_shows_the_key(spark, capsys):
    key = b"another-key-" * 8
    rows = spark.range(1).select(each_text(F.lit(PHONE), partial(masking.token, key=key)))

    assert rows.first()[0] == token(PHONE, key)
    for mode in ("extended", "formatted", "codegen"):
        rows.explain(mode)
    plans = capsys.readouterr().out
    assert "Python" in plans
    assert not re.search(f"(?i)another-key|{key[:12].hex()}", plans)


def test_no_stored_column_holds_it_in_the_quarantine_either():
    rules = RuleSet(
        session_cookies=["sid"],
        user_cookies=["uid"],
        extractors=[
            {"name": "m", "into": "contact", "source": "form", "parameter": "m"},
            {"name": "p", "into": "pin", "source": "form", "parameter": "pwd"},
            {"name": "o", "into": "sms", "source": "form", "parameter": "sms_otp"},
            {"name": "s", "into": "sig", "source": "form", "parameter": "sig"},
        ],
    )
    values = {
        "body": f"m={PHONE}&pwd=hunter2&sms_otp=hunter2&sig=hunter2",
        "referer": f"http://r/?e={EMAIL}",
        "cookie": f"sid=SESSION42; uid={PHONE}",
    }
    lines = [
        message(f"/%31{PHONE[1:]}/{ID18}", agent=f"App/{PHONE}", **values),
        message(agent="x#CS#y", **values),
        f'broken {{"password": "hunter2", "id": "{ID18}"}} <pwd>hunter2</pwd>',
    ]

    kept, shifted, broken = rows = cleaned(lines, rules, COURSE)

    assert not re.search(f"{PHONE[1:]}|{ID18}|jo.doe|hunter2|SESSION42", str(rows))
    assert kept["user"] == kept["fields"]["contact"] == token(PHONE)
    assert [kept["fields"][name] for name in ("pin", "sms", "sig")] == [token("hunter2")] * 3
    assert f"sid={kept['session']};" in shifted["text"]
    assert broken["text"].startswith("broken ")


def test_a_quarantined_line_keeps_no_login():
    secret, other = token("hunter2"), token("b2s==")
    shapes = [
        '{"Authorization":["SECRET"],"X-Api-Key": [ "SECRET" ],"Cookie":["SECRET"]}',
        '{"http_cookie":"SECRET","status":200}',
        "Authorization: SECRET",
        r"name=\x22password\x22\x0D\x0A\x0D\x0ASECRET\x0D\x0A--x",
        r'{"body":"name=\"password\"\r\n\r\nSECRET\r\n--x"}',
        "192.0.2.1#CS#remember_me=OTHER; wordpress_logged_in_a1=SECRET; b=OTHER#CS#3",
        "/file?X-Amz-Signature=SECRET&page=2",
    ]
    cases = {
        shape.replace("SECRET", "hunter2").replace("OTHER", "b2s=="): shape.replace(
            "SECRET", secret
        ).replace("OTHER", other)
        for shape in shapes
    }
    cases['{"passcode": 123456,"n":1}'] = f'{{"passcode": {token("123456")},"n":1}}'

    assert column(cleaned(list(cases)), "text") == list(cases.values())


PIECES = [
    "; ",
    ": ",
    PHONE,
    ID18,
    ID15,
    "a@b.cn",
    "@",
    "%40",
    "%",
    "%2",
    "%25",
    "%31",
    "1",
    "86",
    "x",
    ".",
    "~",
    "-",
    "+",
    "/",
    "&",
    "=",
    "pwd",
    "token=",
    "%22",
    ":",
    "\\",
    ">",
    "\uffff",
    " ",
    "中",
]


@settings(max_examples=3)
@given(st.randoms(use_true_random=True))
def test_no_visitor_can_write_what_the_gate_takes_for_unmasked(random):
    texts = ["".join(random.choices(PIECES, k=random.randint(1, 9))) for _ in range(3000)]
    lines = [message(f"/{text}", agent=text) for text in texts]

    rows = cleaned(lines, layout=COURSE)

    stored = (f"{row['target']} {row['path']} {row['user_agent']}" for row in rows)
    assert [text for text in stored if re.search(PLAINLY_UNMASKED, text, re.ASCII)] == []


@settings(max_examples=2)
@given(st.randoms(use_true_random=True))
def test_the_quick_screen_passes_nothing_that_the_full_search_would_mask(random):
    marks = ["0", "138", "0013", "8000", " ", '"', "\\u0040", "://", "%3D", "%5D", "]", "%3E"]
    names = ["PIN", "code", "Uid", "_confirm", "otp", "eyJ12345678.a.", "%0D%0A" * 2, "a" * 16]
    pieces = [*PIECES, *marks * 2, *names]
    texts = ["".join(random.choices(pieces, k=random.randint(1, 7))) for _ in range(20_000)]

    for cookies in (("uid",), None):
        searched = [masked_text(text, KEY, cookies) for text in texts]
        assert masked(pl.Series(texts), KEY, cookies).to_list() == searched != texts


def test_long_hostile_text_is_masked_without_overflowing():
    size = 100_000
    fillers = (
        "a",
        "1",
        "%",
        "%41",
        "a@",
        "a.",
        "a@b.",
        "pwd=",
        "pwd%3D%",
        '"pwd":"\\',
        "pwd>%",
        "://a:",
        "; a=",
        "=a",
        "pwd: ",
        "key%3Da",
        "=eyJaaaaaaaa",
        "1.",
        "a:",
    )
    agents = [f"{filler * (size // len(filler))} {PHONE}" for filler in fillers]

    rows = cleaned([message(agent=agent) for agent in agents], layout=COURSE)

    assert not any(PHONE in agent for agent in column(rows, "user_agent"))


def test_browser_headers_lose_contacts_and_are_not_searched_for_named_secrets():
    cases = {
        f"+86{PHONE}": f"+86{token(PHONE)}",
        "138 0013 8000": token(PHONE),
        ID15: token(ID15),
        ID18: token(ID18.lower()),
        EMAIL: token(EMAIL),
        quote(EMAIL): token(EMAIL),
        "token=abc": "token=abc",
    }
    rows = cleaned([event(headers={"accept": sent}) for sent in cases], layout=Events())
    stored = [json.loads(headers)["accept"] for headers in column(rows, "browser_headers")]
    assert stored == list(cases.values())
