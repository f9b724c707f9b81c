"""The processes that `torchrun` started, or this one alone."""

import os
from datetime import timedelta

import torch
from torch import Tensor, distributed

from teleop.errors import TeleopError

_PATIENCE = timedelta(hours=6)  # the others wait while the leader builds the library


class Team:
    def __init__(self, device: str = "auto") -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.leads, self.device = self.rank == 0, torch.device("cpu")
        if device == "cuda" or (device == "auto" and torch.cuda.is_available()):
            index = int(os.environ.get("LOCAL_RANK", 0))
            if index >= torch.cuda.device_count():
                raise TeleopError(f"PyTorch {torch.__version__} finds {torch.cuda.device_count()} GPUs here, too few.")
            self.device = torch.device("cuda", index)
            torch.cuda.set_device(self.device)
        if self.size > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if self.on_gpu else "gloo", timeout=_PATIENCE)

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        """Not bfloat16, whose rounding would be a few millimetres at the wrists."""
        return torch.autocast("cuda", torch.float16, enabled=self.on_gpu)

    def mean(self, values: Tensor) -> Tensor:
        """In place."""
        if self.size > 1:
            distributed.all_reduce(values)
            values /= self.size
        return values

    def wait(self) -> None:
        self.mean(torch.zeros(1, device=self.device)).item()

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
