"""One environment behind the old Gym interface, which keras-rl's own loops expect."""

from typing import Any

from gymnasium import spaces


class ClassicEnv:
    """It remembers what that interface cannot say. `env` has Gymnasium's interface, or the old one itself."""

    def __init__(self, env: Any, first_action: int = 0) -> None:
        self.env = env
        self.info: dict[str, Any] = {}
        self.terminated = self.truncated = self.opening = False
        self._first_action = first_action
        if first_action:
            self.action_space = spaces.Discrete(env.action_space.n, seed=env.action_space.np_random)

    def reset(self, **options: Any) -> Any:
        result = self.env.reset(**options)
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        observation, self.info = result if has_info else (result, {})
        self.terminated, self.truncated, self.opening = False, False, True
        return observation

    def step(self, action: Any) -> tuple[Any, float, bool, dict[str, Any]]:
        action = action + self._first_action if self._first_action else action
        observation, reward, *endings, self.info = self.env.step(action)
        if len(endings) == 1:
            cut = self.info.get("TimeLimit.truncated", False)
            endings = [endings[0] and not cut, cut]
        (self.terminated, self.truncated), self.opening = endings, False
        return observation, reward, bool(self.terminated or self.truncated), self.info

    def render(self, mode: str = "human") -> Any:
        """Gymnasium fixes the mode when the environment is made."""
        return self.env.render() if getattr(self.env, "render_mode", None) else None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "env"), name)
