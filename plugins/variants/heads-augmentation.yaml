# As heads, with the completion vector.
plugins: [shaping, options, completion]
optional_plugins: [locator]
shaping: {prefer: false}
