"""The scripted operator's tasks, with no ROS and no waiting."""

from collections.abc import Callable, Iterator

from teleop.control.model_file import TICK_S
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.human.sample import Sample
from teleop.robot.hands import hands_named
from teleop.robot.scenes import SHIPPED
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.state import SceneState
from teleop.robot.scenes.world import World
from teleop.robot.simulated_link import SimulatedLink
from teleop.sources.scripted.attempt import Attempt, Outcome
from teleop.sources.scripted.sight import Sight


def attempts(
    task: str, network: Network, seed: int, watch: Callable[[SceneState, Sample], None] | None = None
) -> Iterator[Outcome]:
    """Without end, in the layouts that a launch with this seed has."""
    scene = Scene(task)
    link, sight = SimulatedLink(hands_named(SHIPPED[task]), scene), Sight(scene)
    world = World(scene, link.simulation, seed)
    while True:
        loop, state = ClosedLoop(network, link.simulation), world.observe()
        attempt = Attempt(task, sight, state)
        while not (outcome := attempt.outcome(state)):
            sight.watch(state)
            sample = attempt.sample(TICK_S, engaged=loop.mode is Mode.ENGAGED)
            if watch:
                watch(state, sample)
            loop.send(sample)
            if not loop.mode.follows:
                loop.request(Request.ENGAGE)
            loop.tick()
            link.grip(loop.command.grip)
            state = world.observe()
        yield outcome
        world.reset()
