# `taught`, and all that can be worked out from the order of the tasks.
plugins: [shaping, masking, completion, novelty]
optional_plugins: [milestones, rehearsal]
advice: graph
shaping: {prefer: false}
masking: {margin: 0.5}
completion: {stage: true, join: layers}
