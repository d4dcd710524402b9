# Shaped rewards, with the locator's bonuses, and no mask.
plugins: [shaping, locator]
