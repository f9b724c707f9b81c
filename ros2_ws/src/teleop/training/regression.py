"""Ridge regression on rows as they come."""

import torch
from torch import Tensor

from teleop.training.team import Team
from teleop.training.tensors import join, with_one


class Regression:
    def __init__(self, inputs: int, outputs: int, team: Team) -> None:
        self._moments, self._team = torch.zeros(inputs + 1, inputs + 1 + outputs, device=team.device), team

    def add(self, x: Tensor, y: Tensor, weights: Tensor) -> None:
        x = with_one(x).nan_to_num()
        self._moments.addmm_(x.T * weights, join(x, y.nan_to_num()))

    def solve(self, ridge: float) -> Tensor:
        """Then starts afresh. The last row is the bias. `ridge` is a share of the inputs' mean square."""
        square, cross = self._team.mean(self._moments).double().tensor_split([len(self._moments)], 1)
        self._moments.zero_()
        damping = ridge * square.diagonal().mean() + 1e-9
        return torch.linalg.solve(square + damping * torch.eye(len(square), device=square.device), cross).float()
