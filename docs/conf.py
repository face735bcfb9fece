"""Settings for Sphinx. From the project's root: sphinx-build -W docs build/site"""

import sys
from pathlib import Path

import covey

sys.path.insert(0, str(Path(__file__).parents[1]))
from docs.blocks import REFERENCE_LINK, name_behind

project = html_title = "covey"
release = covey.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = html_show_sourcelink = False
smartquotes = False  # It would curl the quotes of values, and join the hyphens of options.
myst_heading_anchors = 3  # as Git hosts make them, so that one link serves both

templates_path = ["templates"]
exclude_patterns = templates_path
default_role = "py:obj"  # `KMeans` in a docstring becomes a link
autodoc_typehints = "none"  # The docstrings give the types in words.
# Those types are prose, so they are shown as written and not looked up.
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"


def _is_foreign(app, kind, name, member, skip, options):
    """Leaves out what scikit-learn adds to every estimator, and what dict adds to a mapping."""
    function = getattr(member, "func", member)  # of a cached property
    home = getattr(function, "__module__", None) or "covey"
    return skip or not home.startswith("covey")


def _link_to_reference(app, page, source):
    """On a Git host a public name links to its source. On the site it links to its own page."""

    def role(link):
        return f"{{py:obj}}`{link['name']} <{name_behind(link)}>`"

    source[0] = REFERENCE_LINK.sub(role, source[0])


def setup(app):
    app.connect("source-read", _link_to_reference)
    app.connect("autodoc-skip-member", _is_foreign)
