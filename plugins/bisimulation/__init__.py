"""Bisimulation metrics of finite MDPs, and how far a network's layers agree with them.

`__init__.pyi` lists the public API. It loads on first use, and only `neural_metric` needs TensorFlow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
