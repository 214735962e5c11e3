"""`galscale new-plugin`: a package with a working survey, from the templates beside this file."""

import os
import re
from pathlib import Path
from string import Template

from galscale.errors import InputError
from galscale.registry import load_registry

_FILES = {
    "pyproject": "pyproject.toml",
    "readme": "README.md",
    "hooks": "$package/__init__.py",
    "survey": "$package/survey.py",
    "test": "tests/test_survey.py",
    "sample": "tests/sample.csv",
}


def new_plugin(name: str, out: str | os.PathLike[str] | None = None) -> Path:
    """Write a package for the survey `name`, by default in galscale-NAME. Returns its folder."""
    name = name.lower().replace("_", "-").removeprefix("galscale-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise InputError(
            f"{name!r} cannot name a survey. Use letters, digits and -, as in my-survey."
        )
    if name in (*load_registry().names("survey"), "plugins", "simulations", "mock"):
        raise InputError(f"The name {name!r} is taken. Choose another.")
    folder = Path(out or f"galscale-{name}").expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and is not an empty folder. Choose another --out.")
    words = {"name": name, "package": f"galscale_{name.replace('-', '_')}"}
    words["Class"] = f"{name.title().replace('-', '').removesuffix('Survey')}Survey"
    try:
        for stem, place in _FILES.items():
            text = Path(__file__).with_name(f"{stem}.template").read_text(encoding="utf-8")
            path = folder / Template(place).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(words), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    return folder
