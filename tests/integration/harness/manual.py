"""The pages of the manual, and the examples in them."""

import re

from harness import tree

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in tree.SOURCE.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def text(page):
    return (tree.SOURCE / page).read_text()


def blocks(page, language):
    return [body for kind, body in FENCED.findall(text(page)) if kind == language]


def prose(page):
    return FENCED.sub("", text(page))
