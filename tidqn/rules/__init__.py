"""A policy as a small decision tree, which a person can read and a graph can hold as its advice."""
