"""The Nature CNN's own learner, which computes only on what moves in the images."""
