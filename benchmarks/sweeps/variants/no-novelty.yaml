# `guided` without the plugin `novelty`.
plugins: [shaping, masking, completion]
optional_plugins: [milestones, rehearsal, practice]
shaping: {prefer: false}
completion: {stage: true, join: layers}
