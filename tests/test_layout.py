"""A package uses another only through its public names."""

import ast
from importlib import import_module
from pathlib import Path

import skxfer

ROOT = Path(skxfer.__file__).parent


def foreign_imports():
    for path in ROOT.glob("*/**/*.py"):
        own = path.relative_to(ROOT).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom | ast.Import):
                for alias in node.names:
                    module = getattr(node, "module", alias.name)
                    top, package, *_ = [*module.split("."), ""]
                    if top == "skxfer" and package != own and package[:1] != "_":
                        yield f"{own}/{path.name}", module, alias.name


def test_no_package_reaches_into_another():
    found = list(foreign_imports())
    assert len(found) > 50
    private = [
        (place, module, name)
        for place, module, name in found
        if "._" in module
        or (module != "skxfer.domains" and name not in import_module(module).__all__)
    ]
    assert private == []
