"""Devices as their wires show them, byte for byte."""
