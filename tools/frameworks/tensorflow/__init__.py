"""TensorFlow as a source framework."""
