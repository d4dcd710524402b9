# `guided` without the plugin `milestones`.
plugins: [shaping, masking, completion, novelty]
optional_plugins: [rehearsal]
advice: graph
shaping: {prefer: false}
masking: {margin: 0.5}
completion: {stage: true, join: layers}
