"""Teach a DQN with a small task graph, and measure whether the teaching helped.

The names in `__init__.pyi` and the module `tidqn.backend` are the public API. They load on first use, so
`import tidqn` does not wait for TensorFlow.
"""

import pkgutil
from importlib import import_module
from typing import Any

import lazy_loader

from tidqn import moved
from tidqn.version import __version__ as __version__

__path__ = pkgutil.extend_path(__path__, __name__)
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
moved.install()


def __getattr__(name: str) -> Any:
    return import_module(f"tidqn.{name}") if name in moved.MOVED else _public(name)
