# Shaped rewards alone (thesis 4.6.2).
plugins: [shaping]
shaping: {prefer: false}
