"""The nine variants of the TIDQN thesis, and `taught`. Each YAML file is an ordinary config file."""
