import importlib
import pickle

import pytest

import tidqn
from tidqn.moved import MOVED


@pytest.mark.parametrize("old", MOVED)
def test_an_old_path_leads_to_what_does_its_job_now(old):
    (module, _, name), (home, _, new_name) = old.partition(":"), MOVED[old].partition(":")
    module, home = (importlib.import_module(f"tidqn.{path}") for path in (module, home))
    name = name or next(
        n for n, value in vars(home).items() if getattr(value, "__module__", "") == home.__name__
    )
    assert getattr(module, name) is getattr(home, new_name or name)


def test_old_paths_work_in_pickles_star_imports_and_attributes():
    assert pickle.loads(b"ctidqn.settings\nSettings\n.") is tidqn.settings.schema.Settings
    names = {}
    exec("from tidqn.pipeline import *", names)
    assert {"Pipeline", "View"} <= names.keys()
    assert tidqn.config.configure is tidqn.configure


def test_a_path_or_name_that_never_was_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("tidqn.nothing")
    assert not hasattr(importlib.import_module("tidqn.runs"), "nothing")
