"""Processor time of a scene's parts, in ms, on the scripted operator's states: python benchmarks/scenes.py"""

import time

from teleop.control.model_file import TICK_S
from teleop.control.network import Network
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.evaluation.tasks import attempts
from teleop.paths import default_model
from teleop.robot.assembly import assemble
from teleop.robot.pictures import VIEWS, Renderer, jpeg
from teleop.robot.scenes import SHIPPED
from teleop.robot.scenes.scene import load_scene
from teleop.robot.scenes.world import World
from teleop.robot.simulation import Simulation


def mean_ms(action, items):
    began_s = time.process_time()
    for item in items:
        action(item)
    return round(1000 * (time.process_time() - began_s) / len(items), 2)


def measure(name, network):
    scene, dex3 = load_scene(name), SHIPPED.get(name) == "dex3"
    loop = ClosedLoop(network, Simulation(assemble(scene, dex3=dex3).compile()))
    world = scene and World(scene, loop.simulation, 0)
    figures = {f"standing for {TICK_S} s, with the policy": mean_ms(lambda _: loop.tick(), range(1000))}
    if not world:
        return figures
    figures["judge and state"] = mean_ms(lambda _: world.observe(), range(1000))
    figures["reset"] = mean_ms(lambda _: world.reset(), range(100))
    states, renderer = [], Renderer(scene=scene, dex3=dex3)
    next(attempts(name, network, 0, lambda state, _: states.append(state)))

    def draw(state, view):
        renderer.place_objects(state)
        renderer.place_fingers(state.finger_rad)
        jpeg(renderer.render(state.robot_qpos, view, state.time_s))

    draw(states[0], "head")
    for view in VIEWS:
        figures[view] = mean_ms(lambda state, view=view: draw(state, view), states[:: len(states) // 50])
    renderer.close()
    return figures


if __name__ == "__main__":
    shipped = Network(default_model())
    for each in ("", *SHIPPED):
        print(each or "no scene", measure(each, shipped), flush=True)
