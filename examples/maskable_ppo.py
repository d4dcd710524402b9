"""The Taxi graph teaches sb3-contrib's MaskablePPO. Needs: pip install sb3-contrib"""

from pathlib import Path

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env

import tidqn

GAMMA = 0.99
TEACHING = {"graph": Path(__file__).parent / "taxi" / "graph.yaml", "plugins": "shaping,masking,completion"}

# make_vec_env puts its Monitor beneath the wrapper, so the log's ep_rew_mean has no shaping in it.
envs = make_vec_env("Taxi-v4", wrapper_class=tidqn.wrap, wrapper_kwargs=TEACHING | {"gamma": GAMMA})
model = MaskablePPO("MultiInputPolicy", envs, gamma=GAMMA, seed=0, verbose=1).learn(40_000)

test = make_vec_env(
    "Taxi-v4", seed=1, wrapper_class=tidqn.wrap, wrapper_kwargs=TEACHING | {"training": False}
)
mean, _ = evaluate_policy(model, test, n_eval_episodes=20, deterministic=False)
print(f"Mean score over 20 episodes: {mean:.1f}")
