# Shaped rewards and option heads (thesis 4.6.7).
plugins: [shaping, options]
optional_plugins: [locator]
shaping: {prefer: false}
