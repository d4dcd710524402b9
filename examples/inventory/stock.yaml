# Order up to 28: what is in stock and on its way should come to 28.
facts:
  short: clip(28 - sum(obs), 0, 10)
advice:
  - action: short
