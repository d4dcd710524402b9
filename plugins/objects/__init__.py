"""Objects that a graph file declares by colour, and the shield and the potential that follow from them."""
