# augmentation with the thesis's reward sizes: the control for blinking-count.
plugins: [shaping, completion, locator]
shaping: {prefer: false}
graph: seaquest-thesis
