# The baseline for `guided`: the same inputs and network, and no teaching.
plugins: [completion]
completion: {stage: true, join: layers}
advice: null
demos: null
