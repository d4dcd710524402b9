# The best mix that we have measured: shaped rewards, and forbidden actions masked.
plugins: [shaping, masking]
shaping: {prefer: false}
