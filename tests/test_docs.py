import re
from pathlib import Path

from crawlwall.model.indicators import INDICATORS
from crawlwall.rules.files import load_preset, parse_draft

ROOT = Path(__file__).parent.parent
RULES_PAGE = (ROOT / "docs" / "rules.md").read_text()
DETECTION_PAGE = (ROOT / "docs" / "detection.md").read_text()


def test_the_example_rules_are_valid_together():
    examples = "".join(re.findall(r"```yaml\n(.*?)```", RULES_PAGE, re.DOTALL))

    assert parse_draft(examples.encode(), "the examples").rules.policies


def test_every_indicator_is_described():
    assert [name for name in INDICATORS if f"| `{name}` |" not in DETECTION_PAGE] == []


def test_every_default_policy_is_described():
    policies = load_preset("web").policies
    assert [each.name for each in policies if f"`{each.name}`" not in DETECTION_PAGE] == []


def test_links_lead_to_pages_and_headings_that_exist():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = (page.parent / name if name else page).read_text(errors="replace")
            headings = [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
                for heading in re.findall(r"(?m)^#+ (.+)", target)
            ]
            assert not anchor or anchor in headings, f"{page.name}: {name}#{anchor}"
