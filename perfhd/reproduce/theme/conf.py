"""Sphinx's settings for the site."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = html_title = "perfhd"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["README.md"]  # the index includes it
default_role = "code"
autodoc_typehints = "none"
_ROUTING = "set_fit_request, set_predict_request, set_score_request"  # scikit-learn adds these to every estimator
autodoc_default_options = {"exclude-members": _ROUTING}
autodoc_member_order = "bysource"
napoleon_use_ivar = True
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["perfhd.css"]
html_math_renderer = "mathml"
html_show_copyright = html_copy_source = False


def _as_mathml(translator: HTML5Translator, node: nodes.Element) -> None:
    """Browsers typeset MathML themselves, so a formula needs no script."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    translator.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    """Called by Sphinx."""
    app.add_html_math_renderer("mathml", (_as_mathml, None), (_as_mathml, None))
