"""The update of small networks, outside TensorFlow."""
