# `guided` without the plugin `novelty`.
plugins: [shaping, masking, completion]
optional_plugins: [milestones, rehearsal]
advice: graph
shaping: {prefer: false}
masking: {margin: 0.5}
completion: {stage: true, join: layers}
