"""Serves a policy to `ros2 launch teleop policy.launch.py`. Run it in the policy's own environment.

    python serve_policy.py --checkpoint FOLDER        a policy that LeRobot trained
    python serve_policy.py --replay DATASET           an episode's actions; needs pyarrow

For any other policy, import `serve`, which needs only NumPy.
"""

import argparse
import io
import json
import re
import sys
import traceback
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

# From an observation to a chunk of actions, of which the first is for that observation. No actions end the run.
Policy = Callable[[dict[str, Any]], Any]

_LONGEST_OBSERVATION_BYTES = 1 << 28
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


def make_server(policy: Policy, port: int) -> ThreadingHTTPServer:
    """Only programs on this computer are answered. To reach it from another, use an SSH tunnel."""
    failures = set[str]()

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self) -> None:
            if "Origin" in self.headers or not _OWN_HOST.fullmatch(self.headers.get("Host", "")):  # a web page
                return self.send_error(HTTPStatus.FORBIDDEN)
            length = int(self.headers.get("Content-Length", 0))
            if not 0 < length <= _LONGEST_OBSERVATION_BYTES:
                return self.send_error(HTTPStatus.BAD_REQUEST)
            with np.load(io.BytesIO(self.rfile.read(length))) as arrays:
                observation = {name: value if value.ndim else value.item() for name, value in arrays.items()}
            try:
                actions = np.asarray(policy(observation), float)
            except Exception as error:  # the launch shows it, and asks again several times a second
                if (failure := f"{type(error).__name__}: {error}") not in failures:
                    failures.add(failure)
                    traceback.print_exc()
                return self.answer(HTTPStatus.INTERNAL_SERVER_ERROR, "text/plain", failure)
            rows = np.atleast_2d(actions).tolist() if actions.size else []
            return self.answer(HTTPStatus.OK, "application/json", json.dumps(rows))

        def answer(self, status: HTTPStatus, kind: str, text: str) -> None:
            body = text.encode(errors="replace")
            self.send_response_only(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def serve(policy: Policy, port: int = 8000) -> None:
    with make_server(policy, port) as server:
        print(f"Serving at http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


def replay(dataset: Path, episode: int) -> Policy:
    import pyarrow.parquet as pq

    if not (dataset / "data").is_dir():
        raise ValueError(f"{dataset} is not a dataset. Name a folder that `teleop export` wrote.")
    rows = pq.read_table(dataset / "data", columns=["action"], filters=[("episode_index", "=", episode)])
    if not len(rows):
        raise ValueError(f"{dataset} has no episode {episode}.")
    actions = np.stack(rows["action"].to_numpy())
    return lambda observation: actions[observation["frame_index"] :][:50]


def require_pictures(observation: dict[str, Any], shapes: dict[str, tuple[int, ...]]) -> None:
    """Shapes are channels, height and width. A network takes pictures of another size, and acts wrongly on them."""
    for name, (_, height, width) in shapes.items():
        if name not in observation:
            raise ValueError(f"The policy was trained with {name}. Add that camera to cameras:=")
        if observation[name].shape[:2] != (height, width):
            raise ValueError(f"The policy was trained on another size of picture. Give image_size:={width}x{height}")


def lerobot_policy(checkpoint: Path, device: str) -> Policy:
    """For one that acts on a single observation, such as ACT."""
    if not (checkpoint / "config.json").is_file():  # LeRobot would take it for a name on its hub
        raise ValueError(f"{checkpoint} has no config.json. Name a checkpoint's pretrained_model folder.")
    import torch
    from lerobot.configs import PreTrainedConfig
    from lerobot.policies import get_policy_class, make_pre_post_processors
    from lerobot.policies.utils import prepare_observation_for_inference

    config = PreTrainedConfig.from_pretrained(checkpoint)
    if config.n_obs_steps != 1:
        raise ValueError(f"This policy needs {config.n_obs_steps} consecutive observations, and would get one.")
    config.device = device or config.device
    model = get_policy_class(config.type).from_pretrained(checkpoint, config=config)
    placed = {"device_processor": {"device": config.device}}
    before, after = make_pre_post_processors(config, str(checkpoint), preprocessor_overrides=placed)

    @torch.inference_mode()
    def act(observation: dict[str, Any]) -> Any:
        require_pictures(observation, {name: feature.shape for name, feature in config.image_features.items()})
        inputs = {name: observation[name] for name in config.input_features}
        batch = prepare_observation_for_inference(inputs, torch.device(config.device), observation["task"])
        return after(model.predict_action_chunk(before(batch))[0]).cpu().numpy()

    return act


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    kind = parser.add_mutually_exclusive_group(required=True)
    kind.add_argument("--checkpoint", type=Path, help="a pretrained_model folder")
    kind.add_argument("--replay", type=Path, metavar="DATASET")
    parser.add_argument("--episode", type=int, default=0, help="its index in the dataset (default: 0)")
    parser.add_argument("--device", default="", help="for --checkpoint (default: as in training)")
    parser.add_argument("--port", type=int, default=8000)
    given = parser.parse_args()
    try:
        policy = replay(given.replay, given.episode) if given.replay else lerobot_policy(given.checkpoint, given.device)
        serve(policy, given.port)
    except ImportError as error:
        sys.exit(f"{error}. Run this in the policy's own environment.")
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
