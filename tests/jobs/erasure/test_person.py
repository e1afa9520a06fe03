import pytest

from crawlwall.model.errors import UsageError
from crawlwall_jobs.erasure.person import Kind, Person


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *(("address", text) for text in ("10.0.0.0/8", "2001:db8::/48", "a.example", "A1-B2/", "")),
        *(("contact", text) for text in ("CAN", "12345", "2026-03", "a @b", "@")),
        *(("user", text) for text in (" ", "a\nb", "a" * 1001)),
    ],
)
def test_what_could_be_many_people_or_nobody_is_refused(kind, text):
    with pytest.raises(UsageError):
        Person.parse(Kind(kind), text)


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-10", "2026-3-10", "2026 03 10", "10-03-2026", "3-10-2026", "(2026-03-10)"),
        *("20260310", "10032026", "03312026", "202603101230", "20260310123000", "20260310-1230"),
        *("2026-03-10 - 2026-03-17", "2025-2026", "1773100800", "1773100800000"),
        *("1500000", "1 500 000", "000-000-0000"),
    ],
)
def test_a_date_or_an_amount_is_no_contact(text):
    with pytest.raises(UsageError, match="a date or an amount"):
        Person.parse(Kind.CONTACT, text)


@pytest.mark.parametrize(
    "text",
    [
        *("13800138000", "19901012345", "199 0101 2345", "+86 138-0013-8000", "+44 20 7946 0000"),
        *("(201) 555-0123", "01 23 45 67 89", "9123 4567", "11010519491231002X", "110105491231002"),
    ],
)
def test_phone_and_id_numbers_are_contacts(text):
    assert Person.parse(Kind.CONTACT, text).value == text


@pytest.mark.parametrize(
    ("kind", "value", "text", "left"),
    [
        (
            "address",
            "1.2.3.4",
            "1.2.3.4: not 1.2.3.45, 11.2.3.4",
            "[erased]: not 1.2.3.45, 11.2.3.4",
        ),
        ("address", "1.2.3.4", "1.2.3.4/32 in 1.2.3.0/24", "[erased] in 1.2.3.0/24"),
        ("address", "1.2.3.4", "::ffff:1.2.3.4.", "[erased]."),
        ("address", "2001:db8::1", "2001:DB8::/64: 2001:db8::/32", "[erased]: 2001:db8::/32"),
        ("address", "2001:db8::1", "at 12:30:01, 2001:db8::b: x", "at 12:30:01, [erased] x"),
        (
            "contact",
            "jo@a.example",
            "Jo@A.example. Not mojo@a.example",
            "[erased]. Not mojo@a.example",
        ),
    ],
)
def test_a_note_loses_the_person_and_nobody_else(kind, value, text, left):
    assert Person.parse(Kind(kind), value).unnamed(text) == left
