"""Photos in, results out, on ONNX Runtime or torch."""
