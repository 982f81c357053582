"""The engines that read pages, behind one small protocol."""

from pagemeter.providers.protocol import Line, Mode, Order, Page, Provider

__all__ = ["Line", "Mode", "Order", "Page", "Provider"]
