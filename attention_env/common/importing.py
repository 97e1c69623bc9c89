"""Importing a user's policy or filter by name."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from attention_env.common.errors import InputError
from attention_env.common.output import expanded


def import_named(reference: str) -> Any:
    """What `module:name` or `path/to/file.py:name` refers to. The working folder is searched too, as by `python -m`."""
    module, _, name = reference.rpartition(":")
    file = expanded(module).resolve() if module.endswith(".py") else None
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        found = _import_file(file) if file else import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import '{module}' for '{reference}': {error!r}") from error
    if not hasattr(found, name):
        raise InputError(f"The module '{module}' has no '{name}'.")
    return getattr(found, name)


def _import_file(file: Path) -> ModuleType:
    """The module is named after its whole path, or v1/policy.py and v2/policy.py would be taken for one."""
    name = f"user_{crc32(bytes(file)):08x}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, file)
        assert spec
        assert spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
