"""Networks on disk: to start from, to export, and with the rest of a run's state to resume."""

import pickle
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import Tensor

from teleop.errors import TeleopError
from teleop.robot import g1
from teleop.training import recipe
from teleop.training.archive import read_archive, write_archive
from teleop.training.networks import Networks
from teleop.training.recipe_file import difference
from teleop.training.stage import under

NETWORKS = ("teacher", "critic", "prior", "actor", "aim")
_LARGE = 50_000  # values; smaller tensors are kept exactly
_OPTIONAL = ("log_std", "auxiliary.", "router.", "coached")  # what a state dict may lack


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, Tensor]  # named "actor.head.weight", and "stage.…" for a stage under way
    trained: list[str]
    settings: dict[str, Any] = field(default_factory=dict)  # of each network, as in a recipe
    revisions: tuple[int, ...] = (g1.MODE_MACHINE,)
    run: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, networks: Networks, source: recipe.Recipe, names: Collection[str] = NETWORKS) -> "Checkpoint":
        tensors = {key: value for key, value in networks.state_dict().items() if key.partition(".")[0] in names}
        trained = sorted(networks.trained.intersection(names))
        return cls(tensors, trained, msgspec.to_builtins(source.networks), source.robot.revisions)

    def save(self, path: Path, *, small: bool) -> None:
        """A `small` file is compressed, and has its large matrices in half precision."""
        if not all(value.isfinite().all() for value in self.tensors.values()):
            raise TeleopError(f"Training has diverged, so {path} was left as it was. Try lower learning rates.")
        halved = {key: x.half() if small and x.numel() > _LARGE else x for key, x in self.tensors.items()}
        header = {"trained": self.trained, "networks": self.settings, "revisions": self.revisions, "run": self.run}
        write_archive(path, "checkpoint", header, {key: x.cpu().numpy() for key, x in halved.items()}, small=small)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """From our file, a run's folder, or a folder of PyTorch state dicts named after the networks."""
        if state_dicts := [file for name in NETWORKS if (file := path / f"{name}.pt").is_file()]:
            tensors = {f"{file.stem}.{key}": x for file in state_dicts for key, x in _state_dict(file).items()}
            return cls(tensors, [file.stem for file in state_dicts])
        header, arrays = read_archive(path / "checkpoint.npz" if path.is_dir() else path, "checkpoint")
        tensors = {key: torch.from_numpy(values) for key, values in arrays.items()}
        return cls(tensors, header["trained"], header["networks"], tuple(header["revisions"]), header["run"])

    def learnt(self) -> list[str]:
        """The trained networks, and those that a stage under way has begun on."""
        return sorted({*self.trained, *self.run.get("learning", ())})

    def give_to(self, networks: Networks, settings: recipe.Networks) -> None:
        """A warm start."""
        if not self.learnt():
            raise TeleopError("The checkpoint holds no trained network.")
        wanted_frame = settings.actor.frame
        for name in self.learnt():
            state, network = under(name, self.tensors), getattr(networks, name)
            if name == "teacher" and "router.weight" not in state:
                state = _as_shared_expert(state, network.state_dict())
            if name in self.settings and (changed := _misfit(name, self.settings[name], getattr(settings, name))):
                raise TeleopError(f"The checkpoint does not fit the recipe: {changed}.")
            if name == "aim" and (frame := self.settings.get("actor", {}).get("frame")) not in (None, wanted_frame):
                raise TeleopError(f"The checkpoint's aim is for networks.actor.frame {frame}, not {wanted_frame}.")
            for key, value in network.state_dict().items():
                if key not in state and key.startswith(_OPTIONAL):
                    state[key] = value * (key != "coached")
                if key not in state or state[key].shape != value.shape:
                    raise TeleopError(f"The checkpoint's {name}.{key} does not fit networks.{name} in the recipe.")
            network.load_state_dict(state, strict=False)
            networks.trained.add(name)


def _misfit(name: str, stored: Any, wanted: Any) -> str | None:
    if isinstance(stored, dict):  # these may change; the shapes are checked anyway
        stored = stored | {key: getattr(wanted, key) for key in ("dropout", "objective", "experts") if key in stored}
    return difference(stored, wanted, f"networks.{name}")


def _as_shared_expert(dense: dict[str, Tensor], mixture: dict[str, Tensor]) -> dict[str, Tensor]:
    """A dense teacher's last layer becomes the shared expert. The others start silent, so that it acts as before."""
    *_, weight, bias = (key for key in mixture if key.startswith("body."))
    grown = dict(dense)
    with suppress(KeyError, RuntimeError):  # sizes that do not fit are named by the caller
        width = len(dense[bias])
        grown |= {key: torch.cat([dense[key], mixture[key][width:]]) for key in (weight, bias)}
        grown["head.weight"] = torch.cat([dense["head.weight"], 0 * mixture["head.weight"][:, width:]], 1)
    return grown


def _state_dict(path: Path) -> dict[str, Tensor]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        return {key: value.float() for key, value in state.items()}
    except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError) as error:
        raise TeleopError(f"{path} is not a plain PyTorch state dict.") from error
