# Our mix: shaped rewards, and forbidden actions masked. The shipped Seaquest agent is of this variant.
plugins: [shaping, masking]
shaping: {prefer: false}
