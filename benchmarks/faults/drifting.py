"""A fault that comes late in training, and that a test's new environments do not have."""

import gymnasium


class Drifting(gymnasium.ActionWrapper):
    """After so many steps of one environment, each action does what the next one did."""

    def __init__(self, env: gymnasium.Env, after: int) -> None:
        super().__init__(env)
        self._left = after

    def action(self, action: int) -> int:
        self._left -= 1
        return action if self._left > 0 else (action + 1) % self.action_space.n
