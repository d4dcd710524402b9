"""Seaquest: facts and objects read from the screen, metrics read from RAM, and the game's task graphs."""

ENV_ID = "ALE/Seaquest-v5"
