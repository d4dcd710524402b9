# Shaped rewards, and only preferred actions are allowed (thesis 4.6.5).
plugins: [shaping, masking]
optional_plugins: [locator]
shaping: {prefer: false}
masking: {prefer: true, forbid: false}
