# `guided` without the plugin `rehearsal`.
plugins: [shaping, masking, completion, novelty]
optional_plugins: [milestones]
shaping: {prefer: false}
completion: {stage: true, join: layers}
