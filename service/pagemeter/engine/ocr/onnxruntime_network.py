"""Runs a network on ONNX Runtime, which every install has."""

import onnxruntime

from pagemeter.engine.ocr.network import Tensor


class OnnxRuntimeNetwork:
    def __init__(self, path: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = True
        # Inputs come in many shapes, so a memory plan for each would only hold memory.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def metadata(self, key: str) -> str:
        return str(self._session.get_modelmeta().custom_metadata_map[key])

    def padded_width(self, width: int) -> int:
        return width

    def run(self, batch: Tensor) -> Tensor:
        output: Tensor = self._session.run(None, {"x": batch})[0]
        return output
