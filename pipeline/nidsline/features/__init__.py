"""From a sensor's records to a model's input, in the same way for training and scoring."""
