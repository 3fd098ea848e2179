import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).parents[2]


def tokens(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page: Path) -> Iterator[str]:
    """As GitHub makes them from headings."""
    parsed, seen = tokens(page), Counter[str]()
    for title in (parsed[at + 1] for at, each in enumerate(parsed) if each.type == "heading_open"):
        words = "".join(each.content for each in title.children or [])
        slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def broken_links(page: Path) -> Iterator[str]:
    for inline in (child for each in tokens(page) for child in each.children or []):
        link = urlsplit(str(inline.attrs.get("href") or inline.attrs.get("src") or ""))
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        if link.scheme or link.netloc:
            continue
        has_anchor = link.fragment and target.suffix == ".md"
        if not target.exists() or (has_anchor and unquote(link.fragment) not in anchors(target)):
            yield link.geturl()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert list(broken_links(page)) == []


def test_a_lost_file_or_heading_is_noticed(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# Don't `go`\n[a](a.md#dont-go) [b](b.md) [c](#comment) ![d](d.png)\n```sh\n# comment [e](e.md)\n```\n"
    )
    assert list(broken_links(page)) == ["b.md", "#comment", "d.png"]
