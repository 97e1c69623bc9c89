"""What the network is told of each place that it could look at, worked out from the observation alone.

Nothing here is learned. Lengths are in px of a 500 px scene, whatever the real size, because the observation is
scaled that way. The candidates are all slots, then a shortlist of cells.
"""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import NamedTuple

import torch
from torch import Tensor

from attention_env.observer.layout import COLUMNS, ROOTED, SQUASHED, TYPICAL, codes
from attention_env.policies.trained import cell_centres
from attention_env.scenario import Scene

# Columns that are passed on as they are, but tripled and less their usual value.
TRACK_COLUMNS = {
    **dict.fromkeys(("misses", "pursued"), 0.0),
    **dict.fromkeys(("since_seen", "since_looked", "surprise", "relevance"), 1.0),
    **dict.fromkeys(("radius", "confidence"), 1.5),
    **dict.fromkeys(("age", "detections", "overlap", "recent_overlap"), 2.2),
    **dict.fromkeys(("visibility", "visibility_in_2", "visibility_in_6"), 2.7),
}
GAZE_COLUMNS = (
    *("travelling", "since_search", "speed_limit", "reach", "attended_reach", "falloff", "noise"),
    *("periphery", "labelled", "cutoff"),
)
OWN_FEATURES = len(TRACK_COLUMNS) + 20 + 13  # columns as they are, of the track, and of the place
SHARED_FEATURES = len(GAZE_COLUMNS) + 3
LINKS = 3

_FAR = 1e4  # px: beyond anything that matters, and safe to square
_USUAL_COUNT = 12.0  # tracks
_TABLES = {key: torch.from_numpy(table)[..., None] for key, table in codes(Scene())._asdict().items()}
_ROOTED = {key: table[ROOTED, :, 0].bool().tolist() for key, table in _TABLES.items()}


class Features(NamedTuple):
    own: Tensor  # (scenes, candidates, OWN_FEATURES)
    shared: Tensor  # (scenes, SHARED_FEATURES)
    links: Tensor  # (scenes, candidates, LINKS, slots): how much each track bears on each candidate
    mask: Tensor  # (scenes, slots)
    cells: Tensor  # (scenes, shortlist) int64; an index past the last cell stands for none
    allowed: Tensor  # (scenes, candidates) bool


class Grid(NamedTuple):
    """The centres of the cells, from -0.5 to 0.5 of the scene."""

    columns: Tensor
    rows: Tensor

    @classmethod
    def of(cls, shape: tuple[int, int]) -> "Grid":
        return cls(*(torch.from_numpy(cell_centres(count)) for count in shape))


def describe(observation: Mapping[str, Tensor], grid: Grid, shortlist: int) -> Features:
    mask = observation["mask"]
    coded, track = _columns("tracks", observation["tracks"])
    coded_gaze, gaze = _columns("gaze", observation["gaze"][:, None])
    boxes = _columns("scenery", observation["scenery"])[1]
    count = mask.sum(1, keepdim=True)

    # What the filter thinks, plus what a poor overlap with something that should be in view suggests.
    variance = track.var_x + track.var_y
    doubt = (1 - 0.5 * (track.overlap + track.recent_overlap)).square() * track.visibility
    suspected = variance + doubt * (2 * track.radius).square()

    maps = _Maps(observation["cells"], grid, gaze, track, mask, doubt, suspected)
    x, y, cells = track.x, track.y, mask[:, :0].long()
    values, allowed = maps.at(x, y), mask > 0
    if shortlist:
        cells, cell_x, cell_y, cell_values, real = maps.best(shortlist)
        x, y = torch.cat([x, cell_x], 1), torch.cat([y, cell_y], 1)
        values, allowed = torch.cat([values, cell_values], 2), torch.cat([allowed, real], 1)

    of_track = [3 * getattr(coded, name) - usual for name, usual in TRACK_COLUMNS.items()]
    of_track += _uncertainty(track, mask, count, variance, doubt, suspected) + _company(track, mask, boxes)
    of_place, links = _reach(x, y, gaze, track, mask, count, suspected)
    wall = torch.minimum(gaze.width / 2 - x.abs(), gaze.height / 2 - y.abs())
    of_place += [_squash(wall, 30), _squash(_clearance(boxes, x, y), 15), *values.unbind(0)]
    own = torch.cat([torch.nn.functional.pad(torch.stack(of_track) * mask, (0, shortlist)), torch.stack(of_place)])

    shared = [getattr(coded_gaze, name) for name in GAZE_COLUMNS]
    shared += [count / (count + _USUAL_COUNT), _mean(doubt, mask, count), _mean(coded.surprise, mask, count)]
    return Features(own.permute(1, 2, 0).contiguous(), 2 * torch.cat(shared, 1) - 1, links, mask, cells, allowed)


def _columns(key: str, rows: Tensor) -> tuple[SimpleNamespace, SimpleNamespace]:
    """Named (scenes, rows) columns, as they are and decoded. Positions stay relative to the scene's centre."""
    table, coded = _TABLES[key][..., None], rows.permute(2, 0, 1).contiguous()
    plain = (coded * table[TYPICAL] / (1 - coded.abs() * table[SQUASHED]).clamp(min=1e-6)).clamp(-_FAR, _FAR)
    pairs = zip(COLUMNS[key], plain.unbind(0), _ROOTED[key], strict=True)
    decoded = {name: value * value.abs() if rooted else value for name, value, rooted in pairs}
    return SimpleNamespace(**dict(zip(COLUMNS[key], coded.unbind(0), strict=True))), SimpleNamespace(**decoded)


def _uncertainty(
    track: SimpleNamespace, mask: Tensor, count: Tensor, variance: Tensor, doubt: Tensor, suspected: Tensor
) -> list[Tensor]:
    """How wrong each track may be, outright and beside the others."""
    age, speed = track.since_seen, track.vx.square() + track.vy.square()
    pv, vv = track.cov_x_vx + track.cov_y_vy, track.var_vx + track.var_vy
    noise = track.process_noise_x + track.process_noise_y
    whittle = variance + (age.square() * (pv - age * vv / 3 + age.square() * noise / 12)).clamp(min=0)
    soon = variance + 6 * pv + 9 * vv
    ranked = torch.stack([variance, soon, whittle, suspected]).clamp(min=1e-4).log()
    behind = (ranked - (ranked - 100 * (1 - mask)).amax(2, keepdim=True)).clamp(min=-6)
    innovation = track.innovation_x.square() + track.innovation_y.square()
    return [
        *(0.5 * behind + 1).unbind(0),
        _level(variance, 10),
        _level(vv, 0.5),
        _level(noise, 0.1),
        _level(speed + 0.01, 4),
        _level(innovation + 0.1, 10),
        _level(variance / (track.radius.square() + 1e-4), 0.2),
        2 * _squash(age / count.clamp(min=1), 1) - 1,
        3 * doubt,
        3 * (doubt - (doubt * mask).amax(1, keepdim=True)),
    ]


def _company(track: SimpleNamespace, mask: Tensor, boxes: SimpleNamespace) -> list[Tensor]:
    """How near each track is, and will be, to scenery and to its nearest neighbour."""
    features = [
        _squash(_clearance(boxes, track.x + frames * track.vx, track.y + frames * track.vy), 6)
        for frames in (-3, 1, 4, 12)
    ]
    slots = torch.arange(mask.shape[1])
    ignored = (slots[:, None] == slots) * _FAR**2
    for frames in (0, 2, 5):
        x, y = track.x + frames * track.vx, track.y + frames * track.vy
        apart = _apart(x, y, x + _FAR * (1 - mask), y) + ignored
        features.append(2 * torch.exp(-(apart.amin(2).sqrt() / (2 * track.radius + 0.01)).clamp(max=20)))
    return features


def _reach(
    x: Tensor, y: Tensor, gaze: SimpleNamespace, track: SimpleNamespace, mask: Tensor, count: Tensor, suspected: Tensor
) -> tuple[list[Tensor], Tensor]:
    """Where the gaze would get to on its way to each candidate, and what it would measure from there."""
    dx, dy = x - gaze.x, y - gaze.y
    distance = (dx.square() + dy.square()).sqrt() + 1e-3
    share = (gaze.speed_limit / distance).clamp(max=1)
    from_landing = _apart(gaze.x + share * dx, gaze.y + share * dy, track.x, track.y).sqrt()
    from_goal = _apart(x, y, track.x, track.y).sqrt()

    # A spotlight measures one thing, so it acts like a very narrow fovea.
    falloff = torch.where(gaze.falloff > 0, gaze.falloff, 2.0)[..., None]
    odds = (suspected / (2 * gaze.noise + 1e-6)).clamp(min=1e-6).log()[:, None] - from_landing * (2 / falloff)
    gain = torch.sigmoid(odds.clamp(min=-20)) * (gaze.reach[..., None] - from_landing).clamp(0, 1) * mask[:, None]
    crowd = (mask * _USUAL_COUNT / count.clamp(min=_USUAL_COUNT))[:, None]
    near_goal = crowd / (1 + (from_goal / 60).square())
    on_the_way = 0.5 * crowd / (1 + (from_landing / 100).square())

    worth = suspected * track.visibility * mask
    removed = (gain * worth[:, None]).sum(2) / (worth.amax(1, keepdim=True) + 1e-6)
    goal_x, goal_y = gaze.goal_x - gaze.x, gaze.goal_y - gaze.y
    onward = (dx * goal_x + dy * goal_y) / (distance * ((goal_x.square() + goal_y.square()).sqrt() + 1))
    is_cell = (torch.arange(x.shape[1]) >= mask.shape[1]).float().expand_as(x)
    features = [is_cell, share, 2 * _squash(distance / (gaze.speed_limit + 1e-3), 2), onward, 2 * _squash(removed, 1)]
    features.append(_squash(gain.sum(2), 2))
    return features, torch.stack([gain, near_goal, on_the_way], 2)


class _Maps:
    """The grid's saliency beside what the tracks account for. Each map is (scenes, rows, columns)."""

    def __init__(
        self,
        cells: Tensor,
        grid: Grid,
        gaze: SimpleNamespace,
        track: SimpleNamespace,
        mask: Tensor,
        doubt: Tensor,
        suspected: Tensor,
    ) -> None:
        self.gaze, self.x, self.y = gaze, grid.columns * gaze.width, grid.rows * gaze.height
        self.cell_width, self.cell_height = gaze.width / grid.columns.shape[0], gaze.height / grid.rows.shape[0]
        self.dx, self.dy = self.x[..., None] - track.x[:, None], self.y[..., None] - track.y[:, None]
        blur = (suspected.sqrt() + 1)[:, None]
        across = (0.5 + (self.cell_width[..., None] / 2 - self.dx.abs()) / (2 * blur)).clamp(0, 1)
        down = (0.5 + (self.cell_height[..., None] / 2 - self.dy.abs()) / (2 * blur)).clamp(0, 1)
        in_view = mask * track.visibility
        self.worth = suspected * in_view
        expected = ((down * (in_view * (1 - doubt))[:, None]) @ across.transpose(1, 2)).flatten(1)
        saliency, waited = cells[..., 0], cells[..., 1]
        self.unexplained = (saliency - 0.7 * expected).clamp(min=0)
        self.waited = waited
        self.values = torch.stack([2 * saliency, 2 * waited - 1, expected.clamp(max=2), 4 * self.unexplained])

    def at(self, x: Tensor, y: Tensor) -> Tensor:
        """(5, scenes, points): the maps under each point, and the most unexplained saliency anywhere."""
        columns, rows = self.x.shape[1], self.y.shape[1]
        column = ((x + self.gaze.width / 2) / (self.cell_width + 1e-6)).clamp(min=0).long().clamp(max=columns - 1)
        row = ((y + self.gaze.height / 2) / (self.cell_height + 1e-6)).clamp(min=0).long().clamp(max=rows - 1)
        return self._read(row * columns + column)

    def best(self, count: int) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """The cells most likely to hold a newcomer or to cover uncertain tracks: index, x, y, values and validity."""
        gaze, columns, cells = self.gaze, self.x.shape[1], self.waited.shape[1]
        spread = (2 * gaze.falloff + 1)[..., None]
        across, down = (1 / (1 + (offset / spread).square().square()) for offset in (self.dx, self.dy))
        covered = ((down * self.worth[:, None]) @ across.transpose(1, 2)).flatten(1)
        covered = covered / (covered.amax(1, keepdim=True) + 1e-6) * (gaze.falloff > 0)
        promise = self.unexplained * (0.6 + self.waited) + 0.1 * self.waited
        appeal = (1 - gaze.labelled) * promise + 0.3 * covered + 1e-3 * self.waited
        appeal = appeal - 1e-6 * torch.arange(cells)  # so that every runtime breaks ties alike
        chosen = torch.nn.functional.pad(appeal, (0, count), value=-1.0).topk(count, 1).indices
        cell = chosen.clamp(max=cells - 1)
        row = ((cell + 0.5) / columns).long()
        x, y = self.x.gather(1, cell - row * columns), self.y.gather(1, row)
        return chosen, x, y, self._read(cell), chosen < cells

    def _read(self, cell: Tensor) -> Tensor:
        most = 4 * self.unexplained.amax(1, keepdim=True).expand_as(cell)
        return torch.cat([self.values.gather(2, cell.expand(4, -1, -1)), most[None]])


def _clearance(boxes: SimpleNamespace, x: Tensor, y: Tensor) -> Tensor:
    """px to the nearest piece of scenery, negative inside one."""
    left, top, right, bottom = (side.T[..., None] for side in (boxes.left, boxes.top, boxes.right, boxes.bottom))
    outside = torch.maximum(torch.maximum(left - x, x - right), torch.maximum(top - y, y - bottom))
    return torch.amin(outside + _FAR * (right <= left), 0)


def _apart(x: Tensor, y: Tensor, other_x: Tensor, other_y: Tensor) -> Tensor:
    """(scenes, points, others): squared distances."""
    return (x[..., None] - other_x[:, None]).square() + (y[..., None] - other_y[:, None]).square()


def _squash(value: Tensor, typical: float) -> Tensor:
    return value / (value.abs() + typical)


def _level(value: Tensor, typical: float) -> Tensor:
    return (0.4 * (value / typical + 1e-6).log()).clamp(-3, 3)


def _mean(value: Tensor, mask: Tensor, count: Tensor) -> Tensor:
    return (value * mask).sum(1, keepdim=True) / count.clamp(min=1)
