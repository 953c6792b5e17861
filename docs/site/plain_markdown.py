"""Lets the pages be plain Markdown, which reads well in the repository, with no directives for Sphinx."""

import re

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

_NAMED_FILE = re.compile(r'^```(\w+) title="(.+)"$', re.MULTILINE)
_LISTED_PAGE = re.compile(r"^(?:\||-) \[(.+?)\]\(([^)#]+)\.md\)", re.MULTILINE)


def _add_directives(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = _NAMED_FILE.sub(r"```{code-block} \1\n:caption: \2\n", source[0])
    if name.endswith("/index"):  # the pages that begin its rows and items make up the menu
        menu = "\n".join(f"{title} <{page}>" for title, page in _LISTED_PAGE.findall(source[0]))
        source[0] += f"\n```{{toctree}}\n:hidden:\n\n{menu}\n```\n"
    elif name.startswith("examples/"):
        source[0] = f"---\norphan: true\n---\n{source[0]}"


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", _add_directives)
