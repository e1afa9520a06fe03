"""`crawlwall crawlers`: the names and categories that rules may use."""

from typing import Annotated

import typer

from crawlwall.model.errors import CrawlwallError


def crawlers(
    text: Annotated[
        str, typer.Argument(help="A category, or part of a name or operator.", show_default=False)
    ] = "",
) -> None:
    """List the declared crawlers that Crawlwall knows. Needs no service."""
    from crawlwall.model.crawler_list import Category, by_name

    text, known = text.lower(), sorted(by_name().items())
    if text in list(Category):
        found = [crawler for _, crawler in known if crawler.category == text]
    else:
        found = [crawler for name, crawler in known if text in f"{name}\n{crawler.operator or ''}"]
    if not found:
        raise CrawlwallError(f"no crawler matches; the categories are {', '.join(Category)}")
    width = max(len(crawler.name) for crawler in found)
    lines = (f"{c.name:{width}}  {c.category:10}  {c.operator or '-'}" for c in found)
    # Plain text from our own list, and Rich takes a second for so many lines.
    typer.echo("\n".join(lines))
