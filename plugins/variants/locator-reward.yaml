# As augmentation, and preferred actions are paid (thesis 4.6.4).
plugins: [shaping, completion]
optional_plugins: [locator]
shaping: {prefer: true}
