# Memory: look back at the thing in the first room, then go to its like at the end of the hallway.
for_each:
  thing: [key, ball]
facts:
  # A cell of the view is a kind (5 a key, 6 a ball), a colour and a state. The first room lies to the west.
  looking_back: obs['direction'] == 2
  <thing>_ahead: any(obs['image'][:, :6, 0] == 5 + <thing.place>)
conditions:
  # These stay true for the rest of the episode, so they are the network's memory.
  cue_was_<thing>: count(looking_back and <thing>_ahead) > 0
tasks:
  see_cue: {done: cue_was_key or cue_was_ball}
  choose: {needs: [see_cue], done: reward > 0}
