"""A network camera on loopback, which stands in for a webcam."""

import contextlib
import http.server
import threading

import av
import numpy as np

from teleop.realtime import ticks

_CODECS = {
    "mpjpeg": ("mjpeg", "yuvj420p", {"qmax": "3"}),
    "mpegts": ("h264", "yuv420p", {"tune": "zerolatency", "g": "5"}),
}


class Webcam:
    """Shows the pictures of its script in turn, and then the last for good, with a sensor's flicker."""

    def __init__(self, script, port=0, kind="mpjpeg", fps=20):
        self.script, self.plugged_in, self.sent, self._kind, self._fps = list(script), True, 0, kind, fps
        webcam = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200 if webcam.plugged_in else 503)
                self.end_headers()
                with contextlib.suppress(OSError, av.FFmpegError):
                    webcam.stream(self.wfile)

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}/video"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.plugged_in = False
        self._server.shutdown()
        self._server.server_close()

    def stream(self, file):
        codec, colours, options = _CODECS[self._kind]
        with av.open(file, "w", self._kind, container_options={"flush_packets": "1"}) as out:
            height, width, _ = self.script[0].shape
            stream = out.add_stream(codec, self._fps, options | {"threads": "1"}, width=width, height=height)
            stream.pix_fmt, start_s, last = colours, None, -1
            for now_s in ticks(1 / self._fps):
                if not self.plugged_in:
                    return
                picture = (self.script.pop(0) if len(self.script) > 1 else self.script[0]).copy()
                picture[-8:, -8:], start_s = np.uint8(self.sent % 8 * 30), start_s or now_s
                frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                frame.pts = last = max(last + 1, round((now_s - start_s) * self._fps))
                out.mux(stream.encode(frame))
                self.sent += 1
