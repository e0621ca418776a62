"""An ONNX network, run exactly as its manifest says."""
