# Our mix: shaped rewards, and forbidden actions masked.
plugins: [shaping, masking]
shaping: {prefer: false}
