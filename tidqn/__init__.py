"""Teach a DQN with a small task graph, and measure whether the teaching helped.

The names in `__init__.pyi` and the module `tidqn.backend` are the public API. They load on first use, so
`import tidqn` does not wait for TensorFlow.
"""

import os
import pkgutil

import lazy_loader

from tidqn.version import __version__ as __version__

# These two libraries report to their makers by default. They read the variables as they load, in this process
# and in its workers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

__path__ = pkgutil.extend_path(__path__, __name__)
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
