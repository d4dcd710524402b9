# `guided` without the plugin `novelty`.
plugins: [shaping, masking, completion]
optional_plugins: [milestones, rehearsal]
shaping: {prefer: false}
completion: {stage: true, join: layers}
