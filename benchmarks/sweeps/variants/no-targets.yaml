# `guided` without the default targets for rare rewards.
plugins: [shaping, masking, completion, novelty]
optional_plugins: [milestones, rehearsal]
advice: graph
shaping: {prefer: false}
masking: {margin: 0.5}
completion: {stage: true, join: layers}
munchausen: 0
clipped_double: false
cut_returns: false
