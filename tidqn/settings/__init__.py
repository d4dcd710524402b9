"""Settings, presets and variants, the files that hold them, and trust in the code that they name."""
