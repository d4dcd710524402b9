"""Where a run's defaults come from: the presets as data, and the one merge of all sources of settings."""
