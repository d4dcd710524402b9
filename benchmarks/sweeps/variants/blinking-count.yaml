# steady-count, with the divers counted on each frame alone (thesis 5.4.1).
plugins: [shaping, completion, locator]
shaping: {prefer: false}
graph: ../graphs/blinking.yaml
