"""The stages of layout. `engine.stages` gives their order."""

import numpy as np

from pagemeter.engine.layout import figures, grids, reading_order, roles
from pagemeter.engine.layout.clustering import members
from pagemeter.engine.layout.frames import build_graph
from pagemeter.engine.layout.network import Relation, Role
from pagemeter.engine.layout.prediction import Prediction
from pagemeter.engine.layout.segments import bounds
from pagemeter.engine.layout.state import Frame, Group


def run_network(frame: Frame) -> None:
    if frame.segments:
        frame.prediction = Prediction(build_graph(frame))


def group_blocks(frame: Frame) -> None:
    if not frame.segments:
        return
    prediction, segments = frame.prediction, frame.segments
    every = np.arange(len(segments))
    weights = np.sqrt([len(segment.text) for segment in segments])
    is_turned = np.array([segment.is_turned for segment in segments])
    for nodes in members(prediction.group(every, every, Relation.SAME_BLOCK)):
        role = Role(int((weights[nodes] @ prediction.roles[nodes]).argmax()))
        if role not in (Role.TABLE, Role.FIGURE) or is_turned[nodes].all():
            nodes = nodes[~is_turned[nodes]]
        if len(nodes):
            frame.groups.append(Group(role, nodes, bounds(segments[n] for n in nodes)))


def verify_roles(frame: Frame) -> None:
    verified = [roles.verified_role(group, frame) for group in frame.groups]
    for group, role in zip(frame.groups, verified, strict=True):
        group.role = role


def build_grids(frame: Frame) -> None:
    boxes = np.array([segment.box for segment in frame.segments], np.float32)
    for group in frame.groups:
        if group.role in (Role.TABLE, Role.FORM):
            group.cells = grids.build_grid(group.nodes, boxes, frame.prediction)


def add_figures(frame: Frame) -> None:
    drawings = figures.find_drawings(frame.graphics, frame.groups) if frame.is_main else []
    frame.groups = figures.add_figures(frame.groups, drawings, frame.graphics.em)


def order_blocks(frame: Frame) -> None:
    if frame.segments:
        frame.groups = reading_order.put_in_order(frame.groups, frame.graphics.em, frame.prediction)
