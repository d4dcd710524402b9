"""The Gymnasium ids of the built-in domains."""

import gymnasium

ENCODINGS = ("OH", "OH-N", "OH-FOH", "F", "F-N")
DOMAINS = {
    "Gridworld3x3": "gridworld-3x3",
    "Gridworld5x5": "gridworld-5x5",
    "Gridworld7x7": "gridworld-7x7",
    "Gridworld9x9": "gridworld-9x9",
    "Gridworld3x3Aug": "gridworld-3x3-aug",
    "Gridworld3x3R": "gridworld-3x3-r",
    "Gridworld3x3T": "gridworld-3x3-t",
    "Gridworld3x3RT": "gridworld-3x3-rt",
    "FrozenLake4x4": "frozenlake-4x4",
    "FrozenLake8x8": "frozenlake-8x8",
    "FrozenLake4x4R": "frozenlake-4x4-r",
    "FrozenLake4x4RT": "frozenlake-4x4-rt",
}
STEP_LIMITS = {"gridworld": 100, "frozenlake": 200, "hallway": 100}

_MODULE = "tidqn.plugins.bisimulation.envs"


def register_environments() -> None:
    """Make `tidqn/Gridworld3x3-v0` and the others known to Gymnasium."""
    for title, domain in DOMAINS.items():
        steps = STEP_LIMITS[domain.split("-")[0]]
        _register(title, "DomainEnv", steps, domain=domain)
        for encoding in ENCODINGS:
            _register(f"{title}-{encoding}", "DomainEnv", steps, domain=domain, encoding=encoding)
    _register("Gridworld", "gridworld_env", STEP_LIMITS["gridworld"])
    _register("Hallway", "HallwayEnv", STEP_LIMITS["hallway"])
    _register("HallwayBelief", "BeliefEnv", STEP_LIMITS["hallway"])


def _register(title: str, maker: str, steps: int, **options: str) -> None:
    name = f"tidqn/{title}-v0"
    if name not in gymnasium.registry:
        gymnasium.register(name, f"{_MODULE}:{maker}", max_episode_steps=steps, kwargs=options)
