# As heads, and a task's preferred actions are the only ones that its own head may take.
plugins: [shaping, options, masking]
optional_plugins: [locator]
shaping: {prefer: false}
masking: {prefer: true, forbid: false, own_head: true}
