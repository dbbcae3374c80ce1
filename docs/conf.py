project = "skxfer"
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "matplotlib.sphinxext.plot_directive",
]
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator,list,Warning"}
autodoc_typehints = "none"
myst_heading_anchors = 3
numpydoc_show_class_members = False
plot_formats = ["png"]
plot_html_show_formats = False
plot_html_show_source_link = False
plot_include_source = True


def skip_inherited(app, what, name, member, skip, options):
    """Leave out scikit-learn's own methods, whose docstrings link into its manual."""
    foreign = (getattr(member, "__module__", None) or "").startswith("sklearn")
    return True if foreign or name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", skip_inherited)
