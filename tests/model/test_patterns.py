import random
import re
import warnings

import polars as pl
import pytest

from crawlwall.cleaning.matching import on_path
from crawlwall.model.patterns import check_pattern, check_searched

HABITUAL = [
    r"^.*/B2C40/query/jaxb/direct/query.ao.*$",
    r".*\.(css|js)(\?.*)?",
    r"^.+\.html.*$",
    r"(?i).*/(?:login|search)(?:/.*)?",
    r"(?i).*(bot|spider|curl).*",
    r".*[?&]page=\d+.*",
    r".*/item/\d+/[^/]{1,255}\.html",
    r"^/a$|^/b/.*$",
    r"(?:\d{1,3}\.){3}\d{1,3}",
    r"/[\u4e00-\u9fff]+/😀?[\w.-]*",
    r"(?!/api/)(?!.*\.css(?!.)).*",
    r"(?:.*\W)?bot(?!\w).*",
    r"(?:ab)+",
    r".{1500,}",
    r"(?:[ab]|c.){1,250}",
    r"(?:.){1,450}",
    r"[^x]{1,1900}",
    # What the messages recommend.
    r".*a.{0,100}b",
    r"[^a]*a.*b",
    r"(?=.*a).*b",
    r".*\dx",
    r"[ab]*",
    r"(?:/[^/]+){1,20}",
    r"(.*/)?x",
]
COUNTED = [r"\d{4}-\d{2}-\d{2}", r"(?<!\d)\d{1,20}x", r"\d+", r"[?&]\w+=", r"(?:^|&)id="]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"(a)\1", "back-reference"),
        (r"(?P<n>a)", "named group"),
        (r"(?<n>a)", "named group"),
        (r"[a[b]]", "nested"),
        (r"[[:alpha:]]", "nested"),
        (r"[]a]", "empty set"),
        (r"[a-z&&b]", "`&&` is a set operation"),
        (r"[+--]", "`--` is a set operation"),
        (r"[\w-.]", "no range"),
        (r"[z-a]", "no range"),
        (r"a{,3}", "write {0,n}"),
        (r"/{id}", r"write \{"),
        (r"a{3,1}", "larger number last"),
        (r"*.css", ".* for any text"),
        (r"a**", "nothing to repeat"),
        (r"a*+", "possessive"),
        (r"(?>a)", "atomic"),
        (r"a(?i)b", "only (?i) at the very start"),
        (r"(?s).*", "a flag"),
        (r"\bbot", "word boundary"),
        (r"a\Z", "an anchor"),
        (r"\p{L}", "Unicode property"),
        (r"\Qa\E", "quotation"),
        (r"\v", "no escape"),
        (r"\ud83d", "no escape"),
        ("a\\", "no escape"),
        ("a\n", "control character"),
        ("/a\u200b", r"\u200b if you mean it"),
        (r"(?<=a.)b", "one character"),
        (r"a(/|$).*", "`$` belongs at the very end"),
        (r".*(^|/)a", "`^` belongs at the start"),
        (r"(a", "character 1, `(` is never closed"),
        (r"a)|(b", "character 2, `)` closes nothing"),
        (r"[a", "never closed"),
        ("(" * 400 + ")" * 400, "nested more than"),
        (r"(a|b)*", "[ab]*"),
        (r"(a+)+b", "without limit"),
        (r"(/[^/]+)*", "without limit"),
        (r"(.)*", "without limit"),
        (r"(a?){9}", "can be empty"),
        (r"((ab|c){99}){99}", "overflow"),
        (r".*a.*b.*c", "backtrack"),
        (r".*a.*b.*", "backtrack"),
        (r".*\d+x", "backtrack"),
        (r"\w*\d*x", "backtrack"),
        (r".*?(a.*b)?", "backtrack"),
        (r".*(?=.*a)b", "backtrack"),
        (r".*a.*(?!.)", "backtrack"),
        (r"(?i)a*A*x", "backtrack"),
        (r"(a|a){30}", "backtrack"),
        ("a?" * 30 + "a" * 30, "backtrack"),
        ("(?=" + "(|)" * 30 + "(?!))a", "backtrack"),
        (r".{0,100}.{0,100}.{0,100}x", "backtrack"),
    ],
    ids=lambda value: value[:20],
)
def test_a_pattern_that_is_unsafe_or_differs_between_matchers_is_refused_with_the_cause(
    pattern, cause
):
    with pytest.raises(ValueError, match=re.escape(cause)):
        check_pattern(pattern)


@pytest.mark.parametrize("pattern", [r"\d+x", r".*a", r"a(.*b)?", r"a*", r"a$"])
def test_a_pattern_can_be_fit_for_a_whole_text_and_not_for_counting(pattern):
    check_pattern(pattern)
    with pytest.raises(ValueError, match="occurrences"):
        check_searched(pattern)


PIECES = r"""
    \. \d \D \w \W \s \S \n \r \x41 \u00e9 \- [ab] [^a] [Z-a] [a-c-e] [^\W\d] [a-] [-^]
    [&a] [^😀] [é-😀] [\s\S] (?<!a) (?<=\W) (?<![^a]) ^ $ \b \v \Z [a&&b] [[a]] {
"""
ATOMS = [*"abAé😀-]}/ ....", *PIECES.split()]
QUANTIFIERS = [*[""] * 8, "*", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}", "{,2}"]
ALPHABET = "aaabbAB1_-/. \n\r\x0b\x1c\x85\u2028éÉ٣K😀"


def random_pattern(rng, depth=0):
    def part():
        if depth < 2 and rng.random() < 0.25:
            inside = "|".join(random_pattern(rng, depth + 1) for _ in range(rng.choice([1, 1, 2])))
            atom = rng.choice(["(", "(?:", "(?:", "(?=", "(?!"]) + inside + ")"
        else:
            atom = rng.choice(ATOMS)
        return atom + rng.choice(QUANTIFIERS)

    flag = "(?i)" if not depth and rng.random() < 0.3 else ""
    return flag + "".join(part() for _ in range(rng.randint(not depth, 4)))


def accepted(check, count, seed):
    rng, found = random.Random(seed), set()
    while len(found) < count:
        pattern = random_pattern(rng)
        try:
            check(pattern)
        except ValueError:
            continue
        found.add(pattern)
    return sorted(found)


def in_cleaning(patterns, texts):
    requests = pl.DataFrame({"path": texts})
    return {pattern: on_path(requests, pattern).to_list() for pattern in patterns}


def in_python(patterns, texts):
    with warnings.catch_warnings(action="error"):
        compiled = {p: re.compile(p, re.DOTALL | re.ASCII) for p in patterns}
    return {p: [bool(compiled[p].fullmatch(text)) for text in texts] for p in patterns}


def test_accepted_patterns_mean_the_same_in_cleaning_and_to_python():
    rng = random.Random(3)
    texts = ["".join(rng.choices(ALPHABET, k=rng.randint(0, 5))) for _ in range(300)]
    patterns = accepted(check_pattern, 1500, 1)
    expected = in_python(patterns, texts)
    assert sum(any(each) and not all(each) for each in expected.values()) > 500
    assert [p for p, found in in_cleaning(patterns, texts).items() if found != expected[p]] == []


def test_accepted_patterns_finish_on_the_longest_hostile_texts():
    """One pattern that took quadratic time would make this run for minutes."""
    units = ["a", "ab", "1", "/a", "a😀", " ", ".html", "/B2C40/query/jaxb/direct/query.a"]
    texts = [(unit * 2**17)[: 2**17 - 1] + "\0" for unit in units]
    whole = [*map(check_pattern, HABITUAL), *accepted(check_pattern, 100, 4)]
    for pattern in COUNTED + accepted(check_searched, 20, 5):
        check_searched(pattern)
        for text in texts:
            re.findall(pattern, text, re.DOTALL | re.ASCII)
    assert in_cleaning(whole, texts) == in_python(whole, texts)
