"""Importing a plugin that is one file, and not installed."""

import hashlib
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import cloudpickle


def import_file(path: Path) -> ModuleType:
    """The same text gives the same module, so that its classes keep their identity."""
    text = path.read_bytes()
    name = f"galscale_file_{hashlib.sha256(text).hexdigest()[:12]}"
    if name not in sys.modules:
        if (spec := spec_from_file_location(name, path)) is None:
            raise ImportError("it is not a .py file")
        module = sys.modules[name] = module_from_spec(spec)
        try:
            exec(compile(text, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # a worker could not import it
    return sys.modules[name]
