import shutil

import numpy as np
import pytest

import tidqn
from tidqn import Plugin, UserError, hookimpl
from tidqn.runs.folder import Run
from tidqn.teaching import registry
from tidqn.teaching.pipeline import Pipeline

COUNTER = """
import tidqn

class Counter(tidqn.Plugin):
    supplies = ("calls",)
    calls = 0

    @tidqn.hookimpl
    def extract_facts(self, step):
        self.calls += 1
        return {"calls": step.reward * 0 + self.calls}

    @tidqn.hookimpl
    def get_state(self):
        return {"calls": self.calls}

    @tidqn.hookimpl
    def set_state(self, state):
        self.calls = state["calls"]
"""


@pytest.fixture
def install(monkeypatch):
    def add(**plugins):
        found = {**registry.installed(), **plugins}
        monkeypatch.setattr(registry, "discover", lambda: (found, {"broken": "ImportError()"}))

    return add


def plugin(**members):
    return type("Made", (Plugin,), members)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"shape_rewards": hookimpl(lambda self: None)},
            "unknown hook 'shape_rewards'. Did you mean 'shape_reward'",
        ),
        ({"shape_reward": lambda self: None}, "Mark a hook"),
        ({"shape_reward": hookimpl(lambda self, momnet: None)}, "momnet"),
        ({"shape_reward": hookimpl(wrapper=True)(lambda self: (yield))}, "cannot be a wrapper"),
        ({"needs": "graph"}, "tuple of names"),
    ],
)
def test_a_faulty_plugin_is_refused_at_registration(members, message):
    with pytest.raises(UserError, match=message):
        registry.check("mine", plugin(**members))


def test_order_follows_needs(install, tiny, step_of):
    double = hookimpl(lambda self, facts: {"twice": 2 * facts["once"]})
    single = hookimpl(lambda self, step: {"once": step.observation})
    install(
        a=plugin(needs=("once",), supplies=("twice",), extract_facts=double),
        z=plugin(supplies=("once",), extract_facts=single),
    )
    percept = Pipeline(tiny(plugins="a,z"), 1, training=True).process(
        step_of(3, first=True), np.zeros(1, int)
    )
    assert percept.moment.facts["twice"] == [6]
    with pytest.raises(UserError, match=r"Plugin 'a' needs 'once'\. Add 'z'"):
        tiny(plugins="a")


def test_tryfirst_and_trylast_move_a_hook_as_far_as_needs_allow(install, tiny):
    def made(needs=(), **options):
        return plugin(needs=needs, get_state=hookimpl(**options)(lambda self: {}))

    install(a=made(trylast=True), b=made(), c=made(tryfirst=True), d=made(("e",), tryfirst=True), e=made())
    assert list(Pipeline(tiny(plugins="a,b,c,d,e"), 1, training=True).chain.get_state()) == list("cedba")


def test_plugins_that_cannot_run_together_are_refused(install):
    install(
        a=plugin(conflicts={"b": "both steer."}),
        b=plugin(supplies=("x",)),
        c=plugin(supplies=("x",)),
        d=plugin(needs=("e",)),
        e=plugin(needs=("d",)),
    )
    cases = {"ab": "conflict: both steer", "bc": "both supply 'x'", "de": "need each other"}
    for names, message in cases.items():
        with pytest.raises(UserError, match=message):
            registry.in_order(names)
    with pytest.raises(UserError, match="installed but does not load: ImportError"):
        registry.find("broken")


def test_a_result_of_the_wrong_shape_names_its_plugin(install, tiny, step_of):
    install(bad=plugin(mask_actions=hookimpl(lambda self: np.ones(2))))
    with pytest.raises(UserError, match=r"Plugin 'bad' gave a mask with shape \[2\], not \[1, 2\]"):
        Pipeline(tiny(plugins="bad"), 1, training=True).process(step_of(0, first=True), np.zeros(1, int))


def test_a_local_plugins_state_is_checkpointed_and_a_strangers_code_is_not_run(tiny, tmp_path, command):
    (tmp_path / "counter.py").write_text(COUNTER)
    run = tidqn.train(tiny(plugins=[tmp_path / "counter.py"], steps=8), tmp_path / "run", progress=False)
    tidqn.resume(run, 16, progress=False)
    assert Run(run).checkpoints.read_newest(["plugins"])["plugins"] == {"counter": {"calls": 6}}

    foreign = shutil.copytree(run, tmp_path / "foreign")
    (foreign / "counter.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{COUNTER}")
    text = (foreign / "config.yaml").read_text()
    (foreign / "config.yaml").write_text(text.replace(str(tmp_path), str(foreign)))
    with pytest.raises(UserError, match="tidqn trust"):
        tidqn.load_player(foreign)
    assert not (tmp_path / "ran").exists()
    command("trust", foreign / "counter.py")
    tidqn.load_player(foreign)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["objects", "novelty"])
def test_a_users_plugin_may_have_a_built_ins_name_unless_the_run_has_both(tiny, tmp_path, name):
    file = tmp_path / f"{name}.py"
    file.write_text("import tidqn\nclass Own(tidqn.Plugin): pass\n")
    own = type(name.title(), (tidqn.Plugin,), {})
    assert tiny(plugins=[file]).plugins[name].__name__ == "Own"
    assert tiny(plugins=[own]).plugins[name.title()] is own
    for plugin in (file, own):
        with pytest.raises(tidqn.UserError, match=f"has the installed plugin '{name}' too"):
            tiny(plugins=[plugin, name])
