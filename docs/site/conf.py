"""Sphinx's settings. The source folder is the repository, so that a link means the same there and on the site."""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "gazerig"
release = installed_version(project)

root_doc = "docs/index"
include_patterns = ["docs/**.md", "CHANGELOG.md", "CONTRIBUTING.md", "examples/*/README.md"]
exclude_patterns = [".*", "build"]

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx_copybutton",
    "plain_markdown",
    "command_reference",
    "python_reference",
]
myst_heading_anchors = 4
smartquotes = False  # they would turn the hyphens of a flag into a dash

default_role = "py:obj"
autodoc_typehints = "none"  # the docstrings give the types in plainer words
autodoc_member_order = "bysource"
toc_object_entries_show_parents = "hide"

copybutton_prompt_text = r"\$ |>>> |\.\.\. "
copybutton_prompt_is_regexp = True

html_theme = "furo"
html_title = f"gazerig {release}"
html_css_files = ["site.css"]
html_static_path = ["site.css"]
html_extra_path = ["index.html"]
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # a page that is opened from disk may not fetch the others
