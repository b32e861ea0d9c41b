"""From an ONNX graph to the accelerator's stages and the host's tail. `whole` is the way in."""
