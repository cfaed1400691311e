"""The built-in acoustic model: features, network, training and adaptation."""
