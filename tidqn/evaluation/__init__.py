"""Playing runs against test seeds."""
