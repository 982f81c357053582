"""Runs our own networks, and the PP-OCR networks of the `rapidocr` wheel, on OpenVINO.

page_network  our detector
line_network  our recognizer
convolutions  builds those two from their layers
graphs        loads the PP-OCR networks, and rewrites their costly last layers
quantization  turns their convolutions to 8-bit integers, by the ranges in the `.npz` files
runtime       compiles a graph and runs it on pixels
"""

import sys

# The model converter reports each import to Intel. OpenVINO does without it if it is missing.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
