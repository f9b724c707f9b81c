"""Which stages a run has, and how far it has come."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from teleop.errors import TeleopError
from teleop.training.recipe import STAGES, Recipe


class Progress(Struct):
    """Through the first stage that is not finished."""

    finished: tuple[str, ...] = ()
    iteration: int = 0
    samples: int = 0
    seconds: float = 0.0


def planned(recipe: Recipe, trained: Collection[str], asked: Sequence[str] | None, minutes: float | None) -> Recipe:
    """The recipe with only the stages that will run, which share the `minutes`.

    Unless they are asked for, those whose work a warm start brings are left out: they would undo its fine-tuning.
    """
    present = [name for name in STAGES if getattr(recipe, name)]
    if unknown := set(asked or ()) - set(present):
        raise TeleopError(f"The recipe has no stage {min(unknown)!r}. Choose from: {', '.join(present)}.")
    brought = {"teacher": {"teacher", "actor"}, "prior": {"prior"}, "distil": {"actor"}}
    names = [name for name in present if (name in asked if asked else brought.get(name, set()).isdisjoint(trained))]
    if not names:
        raise TeleopError("There is no stage to run.")
    _check_order(recipe, names, set(trained))
    share = 1 if minutes is None else minutes / sum(getattr(recipe, name).minutes for name in names)
    stages = {name: getattr(recipe, name) for name in names}
    stages = {name: replace(stage, minutes=stage.minutes * share) for name, stage in stages.items()}
    return replace(recipe, **(dict.fromkeys(STAGES) | stages))


def _check_order(recipe: Recipe, names: list[str], trained: set[str]) -> None:
    joint = {"prior"} if recipe.distil and recipe.distil.codebook else set()
    needs = {"distil": {"teacher", "prior"} - joint, "student": {"prior", "actor"}}
    needs["coach"] = needs["aim"] = needs["student"]
    gives = {"teacher": {"teacher"}, "prior": {"prior"}, "distil": {"actor"} | joint}
    for name in names:
        if missing := needs.get(name, set()) - trained:
            raise TeleopError(
                f"The {name} stage needs a trained {min(missing)}: add its stage, or give it with --init."
            )
        trained |= gives.get(name, set())
