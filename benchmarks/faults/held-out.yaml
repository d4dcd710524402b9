# Faults that were written after the rules were settled, in the form of tuned.yaml. No rule was tuned on them.
taxi-no-drop: {of: taxi, task: deliver, edit: ["forbid: [pick_up, {", "forbid: [pick_up, drop_off, {"]}
car-farm: {of: car, task: swing, edit: ["done: enough_energy", "done: enough_energy\n    reward: 200"]}
car-short: {of: car, kind: still_improving, set: {steps: 12000, eval_every: 2000}}
acrobot-threshold: {of: acrobot, task: swing_up, edit: ["height > 1", "height > 2.5"], set: {steps: 12000}}
acrobot-backwards: {of: acrobot, task: swing_up, edit: ["5 * (height + 2)", "5 * (2 - height)"], set: {steps: 12000}}
lake-barred: {of: lake, task: reach_shore, edit: ["once: true}", "once: true, forbid: [{when: row == 1, actions: [down]}]}"], set: {env_options: {is_slippery: false}, steps: 8000}}
lake-farm: {of: lake, task: reach_shore, edit: ["once: true}", "reward: 1}"], set: {env_options: {is_slippery: false}, steps: 8000}}
office-need: {of: office, task: deliver, edit: ["[mail, coffee]", "[mail, coffee, score > 0]"]}
office-walled: {of: office, task: mail, edit: ["\"info['mail']\"}", "\"info['mail']\", forbid: [{when: obs // 12 == 5, actions: [up]}]}"]}
door-key-state: {of: door-key, task: unlock, edit: ["prev(state_ahead) == 2", "prev(state_ahead) == 3"]}
door-key-inverted: {of: door-key-masks, task: move, edit: ["when: not facing_key", "when: facing_key"]}
memory-none: {of: memory, task: choose, text: "tasks:\n  choose: {done: reward > 0, forbid: [3, 4, 5, 6]}", set: {steps: 8000}}
pole-forgetting: {of: pole-untaught, kind: collapse, set: {replay_size: 800, learning_rate: 0.01, final_learning_rate: 0.01, steps: 16000, eval_every: 1000, stop_at_score: null}}
queue-rule: {of: queue, task: serve, text: "tasks:\n  serve: {forbid: [{when: \"obs[1] > 8\", actions: [1]}]}", set: {plugins: [masking]}}
asterix-colour: {env: ALE/Asterix-v5, graph: plugins/objects/graphs/asterix.yaml, variant: taught, envs: 2, steps: 320, explain_steps: 1000, task: eat, edit: ["[228, 111, 111]", "[228, 111, 11]"]}
