# Our mix: shaped rewards, forbidden actions masked, and the graph's advice if it has any.
plugins: [shaping, masking]
advice: graph
shaping: {prefer: false}
masking: {margin: 0.5}
