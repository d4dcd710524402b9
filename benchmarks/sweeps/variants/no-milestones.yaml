# `guided` without the plugin `milestones`.
plugins: [shaping, masking, completion, novelty]
optional_plugins: [rehearsal]
shaping: {prefer: false}
completion: {stage: true, join: layers}
