# Faults on which the findings' rules were tuned. Each changes a run of sound.yaml in one way: `edit` replaces
# text in its graph, and `set` changes settings. The first finding should name `task`, or else be of `kind`.
taxi-need: {of: taxi, task: deliver, edit: ["needs: [aboard]", "needs: [aboard, taxi_row > 4]"]}
taxi-done: {of: taxi, task: deliver, edit: ["done: passenger == destination", "done: passenger == destination and taxi_column == 5"]}
taxi-barred: {of: taxi, task: fetch, edit: ["forbid: [drop_off, {", "forbid: [drop_off, pick_up, {"]}
taxi-backwards: {of: taxi, task: fetch, edit: ["16 - 2 * distance", "16 + 2 * distance"]}
taxi-short: {of: taxi, kind: still_improving, set: {steps: 6000, eval_every: 1000}}
lake-drift: {of: lake, kind: collapse, set: {env_options: {is_slippery: false}, wrappers: [{"drifting:Drifting": {after: 550}}], steps: 12000, epsilon_steps: 4000}}
taxi-one-stand: {of: taxi, task: fetch, edit: ["{when: not at_stand, actions: [pick_up]}", "{when: not at_stand or stand > 1, actions: [pick_up]}"]}
office-farm: {of: office, task: coffee, edit: ["\"info['coffee']\"}", "\"info['coffee']\", reward: 1}"]}
office-blind: {of: office, kind: alike, set: {variant: taught, plugins: [novelty, milestones]}}
office-constraint: {of: office, task: coffee, edit: ["never: \"info['plant']\"", "never: \"info['plant'] or info['coffee']\""]}
car-threshold: {of: car, task: reach_flag, edit: ["position >= 0.5", "position >= 0.7"], set: {steps: 16000}}
car-barred: {of: car, task: swing, edit: ["progress: 100 * energy", "progress: 100 * energy\n    forbid: [left, right]"], set: {steps: 8000}}
door-key-kind: {of: door-key, task: take_key, edit: ["carried == 5", "carried == 6"]}
door-key-order: {of: door-key, task: take_key, edit: ["{done: carried == 5}", "{needs: [unlock], done: carried == 5}", "needs: [take_key], ", ""]}
door-key-barred: {of: door-key-masks, task: move, edit: ["- finish", "- finish\n      - toggle"]}
memory-facts: {of: memory, task: choose, edit: ["conditions:\n", ""]}
lake-frozen: {of: lake, kind: no_better, set: {learning_rate: 0, final_learning_rate: 0, steps: 8000}}
door-key-frozen: {of: door-key-masks, kind: below_training, set: {learning_rate: 0, final_learning_rate: 0, epsilon_end: 0.7}}
pole-rule: {of: pole, task: balance, edit: ["/ 2.4)", "/ 2.4)\n    forbid: [{when: angle > 0, actions: [right]}]"], set: {steps: 9000}}
inventory-rule: {of: inventory, task: stock, text: "tasks:\n  stock: {forbid: [4, 5, 6, 7, 8, 9, 10]}", set: {plugins: [masking], steps: 16000}}
inventory-advice: {of: inventory, kind: no_better, text: "advice:\n  - action: clip(8 - sum(obs), 0, 10)", set: {variant: taught, steps: 2000}}
pong-colour: {env: ALE/Pong-v5, graph: plugins/objects/graphs/pong.yaml, variant: taught, envs: 2, steps: 320, explain_steps: 1000, task: defend, edit: ["[236, 236, 236]", "[236, 236, 200]"]}
freeway-rows: {env: ALE/Freeway-v5, graph: plugins/objects/graphs/freeway.yaml, variant: taught, envs: 2, steps: 320, explain_steps: 1000, kind: lost_object, edit: ["[105, 196]", "[105, 180]"]}
