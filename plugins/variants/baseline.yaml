# No teaching.
plugins: []
advice: null
demos: null
