# `guided` without the plugin `practice`.
plugins: [shaping, masking, completion, novelty]
optional_plugins: [milestones, rehearsal]
shaping: {prefer: false}
completion: {stage: true, join: layers}
