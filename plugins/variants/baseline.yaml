# No teaching.
plugins: []
