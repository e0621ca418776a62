"""Depth policies: from a camera's frame to what the network is shown."""
