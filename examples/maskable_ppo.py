"""The Taxi graph teaches sb3-contrib's MaskablePPO. Needs: pip install sb3-contrib"""

from pathlib import Path

import gymnasium
from sb3_contrib import MaskablePPO

import tidqn

GAMMA = 0.99

graph = Path(__file__).parent / "taxi" / "graph.yaml"
env = tidqn.wrap(gymnasium.make("Taxi-v4"), graph, plugins="shaping,masking,completion", gamma=GAMMA)
model = MaskablePPO("MultiInputPolicy", env, gamma=GAMMA, seed=0).learn(40_000)

scores = []
for seed in range(20):
    (observation, _), score, over = env.reset(seed=seed), 0.0, False
    while not over:
        action, _ = model.predict(observation, action_masks=env.action_masks())
        observation, _, terminated, truncated, info = env.step(int(action))
        score, over = score + info["env_reward"], terminated or truncated  # The score has no shaping.
    scores.append(score)
print(f"Mean score over {len(scores)} episodes: {sum(scores) / len(scores):.1f}")
