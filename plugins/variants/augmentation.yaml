# Shaped rewards and the completion vector (thesis 4.4).
plugins: [shaping, completion]
optional_plugins: [locator]
shaping: {prefer: false}
