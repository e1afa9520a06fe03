from urllib.parse import quote_plus

from crawlwall.model.rule_set import RuleSet
from tests.rows import COURSE, cleaned, column, message


def extracted(lines, *extractors):
    named = [{"name": f"e{n}", "into": "x", **extractor} for n, extractor in enumerate(extractors)]
    rows = cleaned(lines, RuleSet(extractors=named), COURSE)
    return [fields.get("x") for fields in column(rows, "fields")]


def test_values_come_from_queries_forms_and_json():
    cases = {
        message("/a?nq=0&q=%E4%B8%AD+b%2B&q=2"): "中 b+",
        message("/a?q=100%"): "100%",
        message("/a?q="): None,
        message("/b?q=1"): None,
        message(referer="http://r/?r=2"): "2",
        message(body="trip%5Bto%5D=PEK"): "PEK",
        message(body="json=" + quote_plus('{"legs": [{"to": "SHA"}]}')): "SHA",
        message(body='{"to": 7}'): "7",
        message(body='{"to": '): None,
        message(body='{"a":' + "[" * 50_000): None,
    }

    assert extracted(
        list(cases),
        {"source": "query", "parameter": "q", "path": "/a"},
        {"source": "referer", "parameter": "r"},
        {"source": "form", "parameter": "trip[to]"},
        {"source": "form", "parameter": "json", "json_path": "$.legs[0].to"},
        {"source": "body", "json_path": "$.to"},
    ) == list(cases.values())


def test_xml_is_read_without_entities_and_never_fails(tmp_path):
    private = tmp_path / "private"
    private.write_text("PRIVATE")
    uses_e = "<q><leg><to>&e;</to></leg></q>"
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    cases = {
        '<?xml version="1.0"?><q><leg><to>A&amp;B</to></leg><leg><to>C</to></leg></q>': "A&B",
        '<s:q xmlns:s="urn:s"><s:leg><s:to kind="city"><![CDATA[PEK]]></s:to></s:leg></s:q>': "PEK",
        '<q><leg code="CZ1"/></q>': "CZ1",
        "<other><leg><to>A</to></leg></other>": None,
        "<q><leg><to>A": None,
        "\0".join(f'<!DOCTYPE q [<!ENTITY e "hidden">]>{uses_e}') + "\0": None,
        '<!DOCTYPE q [<!ATTLIST leg code CDATA "default">]><q><leg/></q>': None,
        "<q>" + "<a>" * 30_000: None,
        f'<!DOCTYPE q [<!ENTITY e SYSTEM "{private.as_uri()}">]>{uses_e}': None,
        f'<!DOCTYPE q [<!ENTITY e0 "ha">{laughs}]><q><leg><to>&e9;</to></leg></q>': None,
    }

    assert extracted(
        [message(body=body) for body in cases],
        {"source": "body", "xml_path": "/q/leg/to"},
        {"source": "body", "xml_path": "/q/leg/@code"},
    ) == list(cases.values())


def test_a_request_without_the_cookie_has_no_session():
    jars = ["sid=A", 'x=1; sid="A"; y=2', "xsid=B; sid=A", "sid=B", "xsid=A", "sid=", ""]

    rows = cleaned([message(cookie=jar) for jar in jars], RuleSet(session_cookies=["sid"]), COURSE)

    first, *same, other = column(rows, "session")[:4]
    assert same == [first, first]
    assert other not in (first, None)
    assert column(rows, "session")[4:] == [None] * 3
