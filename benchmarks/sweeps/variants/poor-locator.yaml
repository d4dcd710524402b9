# action-shaping, with the thesis's own classifier (4.6.4.3, 6.2.6).
plugins: [shaping, masking, locator]
shaping: {prefer: false}
masking: {prefer: true, forbid: false}
locator: {classifier: multi-label}
