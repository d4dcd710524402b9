# `guided` without the plugin `rehearsal`.
plugins: [shaping, masking, completion, novelty]
optional_plugins: [milestones]
advice: graph
shaping: {prefer: false}
masking: {margin: 0.5}
completion: {stage: true, join: layers}
