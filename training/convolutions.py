"""Our convolutional networks in PyTorch, and how their weights are stored."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch
from torch import nn

from pagemeter.engine.ocr.networks.convolutions import MIDDLE_LEVEL, Layer

# Normalization undoes a kernel's scale, which only sets how fast it learns. Training leaves this.
KERNEL_SCALE: Final = 0.07


class Convolution(nn.Module):
    """With batch normalization, which is folded into the weights that are stored."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(*layer[:6], bias=not layer.has_relu)
        self.normalization = (
            nn.BatchNorm2d(layer.outputs, momentum=0.03) if layer.has_relu else None
        )
        self.is_residual, self.ranges = layer.is_residual, list[torch.Tensor]()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self.training:
            self.ranges.append(
                torch.stack(
                    [reduce(inputs, (0, 2, 3)) for reduce in (torch.amin, torch.mean, torch.amax)]
                )
            )
        outputs = self.convolution(inputs)
        if self.normalization:
            outputs = self.normalization(outputs).relu_()
        return inputs + outputs if self.is_residual else outputs

    @torch.no_grad()
    def restore(self, kernel: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor) -> None:
        """Unfolds stored weights, so that normalizing a batch like `inputs` changes nothing."""
        self.convolution.weight.copy_(kernel)
        if self.normalization:
            deviation, mean = torch.std_mean(self.convolution(inputs), (0, 2, 3))
            self.normalization.weight.copy_(deviation)
            self.normalization.bias.copy_(mean + bias)
            self.convolution.weight.mul_(KERNEL_SCALE / kernel.std((1, 2, 3), keepdim=True))
        else:
            self.convolution.bias.copy_(bias)

    def stored(self, name: str) -> dict[str, np.ndarray]:
        """The ranges for quantization are those seen outside training."""
        folded = self.convolution
        if self.normalization:
            folded = nn.utils.fuse_conv_bn_eval(folded, self.normalization)
        lows, means, highs = torch.stack(self.ranges, dim=1)
        parts = {"kernel": folded.weight, "bias": folded.bias}
        if folded.in_channels > 1:
            parts["ranges"] = torch.stack([lows.amin(0), means.mean(0), highs.amax(0)])
        return {f"{name}.{part}": tensor.detach().half().numpy() for part, tensor in parts.items()}


class Network(nn.Module):
    """A subclass's `forward` gives the parts of its loss for a batch."""

    def __init__(self, layers: Mapping[str, Layer]) -> None:
        super().__init__()
        self.layers = nn.ModuleDict({name: Convolution(layer) for name, layer in layers.items()})

    def restore(self, path: Path, batch: Any) -> None:
        stored = {name: torch.from_numpy(array).float() for name, array in np.load(path).items()}

        def restore_layer(name: str, layer: Convolution, inputs: tuple[torch.Tensor]) -> None:
            layer.restore(stored[f"{name}.kernel"], stored[f"{name}.bias"], *inputs)

        hooks = [
            layer.register_forward_pre_hook(partial(restore_layer, name))
            for name, layer in self.layers.items()
        ]
        self(batch)
        for hook in hooks:
            hook.remove()

    def stored(self) -> dict[str, np.ndarray]:
        parts = (layer.stored(name) for name, layer in self.layers.items())
        return {key: array for part in parts for key, array in part.items()}


def to_input(pixels: torch.Tensor) -> torch.Tensor:
    return pixels[:, None].float().to(memory_format=torch.channels_last) / MIDDLE_LEVEL - 1
