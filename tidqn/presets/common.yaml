# What follows from a run's environment and inputs, under either preset. The preset's own file comes after it.
# A block applies if the run has every trait under `when` (see `Traits` in merge.py). Later blocks win.

outside Atari:
  when: {atari: false}
  set: {env_mask: true}

text in the observation:
  when: {text: true}
  set: {text: true}

grids:
  when: {observe: grid}
  set: {network: grid}

pixels:
  when: {observe: pixels}
  set: {network: nature, frame_stack: 2, mixed_precision: true}

Atari pixels:
  when: {observe: pixels, atari: true}
  set: {frame_stack: 4}

frames that are already stacked:
  when: {observe: pixels, stacked: true}
  set: {frame_stack: 1}

# Random play would wash out what was carried over.
transfer:
  when: {transfer: true}
  set: {epsilon_start: 0.1}
