"""The diver locator: where divers lie from Seaquest's submarine, and the tools that make and judge it."""
