"""Hooks, and the pipeline that turns a step into facts, rewards, masks and inputs. It imports no Keras."""
