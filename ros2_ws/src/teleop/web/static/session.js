// The WebXR session: each frame's poses go to the robot first, and only then is anything drawn.

import { now } from "./link.js";
import { Scene } from "./scene.js";
import { readBody, readHands, readPose } from "./tracking.js";

const newOrigin = () => crypto.getRandomValues(new Uint32Array(1))[0] >>> 8;

export async function enterHeadset(link, feeds, { passthrough, legs }) {
  const session = await navigator.xr.requestSession(passthrough ? "immersive-ar" : "immersive-vr", {
    requiredFeatures: ["local-floor"],
    optionalFeatures: legs ? ["hand-tracking", "body-tracking"] : ["hand-tracking"],
  });
  try {
    run(session, await session.requestReferenceSpace("local-floor"), link, feeds);
  } catch (error) {
    session.end();
    throw error;
  }
  return session;
}

function run(session, floor, link, feeds) {
  const passthrough = ["alpha-blend", "additive"].includes(session.environmentBlendMode);
  const scene = new Scene(session, floor, link, feeds, passthrough);
  let origin = newOrigin();
  floor.addEventListener("reset", () => (origin = newOrigin()));

  // A hidden session gets no more frames, so it says goodbye here.
  const sendAbsence = () => link.sendFrame({ type: "Frame", page_s: now(), origin, hands: [null, null] });
  session.addEventListener("end", sendAbsence);
  session.addEventListener("visibilitychange", () => session.visibilityState === "visible" || sendAbsence());

  session.requestAnimationFrame(function onFrame(timeMs, frame) {
    session.requestAnimationFrame(onFrame);
    const viewer = frame.getViewerPose(floor);
    // Nobody can walk by a wrist camera.
    const shown = feeds.filter((feed) => feed.picture && !feed.side).map((feed) => feed.captureS);
    const message = {
      type: "Frame",
      page_s: Math.min(timeMs / 1000, now()), // some browsers give the time at which the frame will be shown
      origin,
      head: session.visibilityState === "visible" ? readPose(viewer) : null,
      hands: readHands(frame, floor),
      body_m: readBody(frame, floor),
      passthrough,
      picture_s: shown.length ? Math.max(...shown) : null,
    };
    link.sendFrame(message);
    if (viewer) scene.draw(frame, viewer, message.hands);
  });
}
