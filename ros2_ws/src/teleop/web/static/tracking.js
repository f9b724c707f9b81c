// From an XRFrame to the parts of web/messages.py. What the buttons mean is decided in sources/buttons.py.

const SIDES = ["left", "right"];
const pairs = (...joints) => joints.flatMap((joint) => SIDES.map((side) => `${side}-${joint}`));
// A body joint is named after the bone that starts at it: these are the spine, hips, knees, ankles and elbows.
const BODY = ["spine-middle", "spine-upper", ...pairs("upper-leg", "lower-leg", "foot-ankle", "arm-lower")];
const [TRIGGER, CLICK, LOWER, UPPER] = [0, 3, 4, 5]; // in the xr-standard gamepad
const [STICK_X, STICK_Y] = [2, 3];

const round = (value) => Math.round(value * 1e5) / 1e5;
const clamp = (value, low) => Math.min(Math.max(value || 0, low), 1);
const matrices = new Float32Array(25 * 16);

/** Null for a pose that the headset only guesses. */
export function readPose(pose, guessed = pose?.emulatedPosition) {
  if (!pose || guessed) return null;
  const { position: p, orientation: q } = pose.transform;
  const [position_m, wxyz] = [[p.x, p.y, p.z].map(round), [q.w, q.x, q.y, q.z].map(round)];
  return [...position_m, ...wxyz].every(Number.isFinite) ? { position_m, wxyz } : null;
}

function locate(frame, space, floor) {
  const pose = space && frame.getPose(space, floor);
  // Meta's desktop emulator flags every space as a guess, even the floor seen from itself. There the flag says nothing.
  return readPose(pose, pose?.emulatedPosition && !frame.getPose(floor, floor)?.emulatedPosition);
}

export function readHands(frame, floor) {
  const sources = [...frame.session.inputSources];
  return SIDES.map((side) => {
    // Vision Pro adds a short-lived source for each pinch, with neither hand nor gamepad.
    const own = sources.filter((source) => source.handedness === side);
    const controller = own.find((source) => !source.hand && source.gamepad && source.gripSpace);
    const hand = own.find((source) => source.hand)?.hand;
    return controller ? readController(frame, floor, controller) : hand ? readHand(frame, floor, hand) : null;
  });
}

export function readBody(frame, floor) {
  if (!frame.body) return null;
  const joints = BODY.map((name) => locate(frame, frame.body.get(name), floor));
  return joints.every(Boolean) ? joints.map((joint) => joint.position_m) : null;
}

function readController(frame, floor, { gripSpace, gamepad: { buttons, axes } }) {
  return {
    type: "Controller",
    pose: locate(frame, gripSpace, floor),
    trigger: clamp(buttons[TRIGGER]?.value, 0),
    lower: Boolean(buttons[LOWER]?.pressed),
    upper: Boolean(buttons[UPPER]?.pressed),
    stick: [clamp(axes[STICK_X], -1), clamp(-axes[STICK_Y], -1)],
    click: Boolean(buttons[CLICK]?.pressed),
  };
}

function readHand(frame, floor, hand) {
  const pose = readPose(frame.getJointPose(hand.get("wrist"), floor));
  if (!pose || !frame.fillPoses([...hand.values()], floor, matrices) || !matrices.every(Number.isFinite)) return null;
  const joints_m = Array.from({ length: 25 }, (_, joint) => [12, 13, 14].map((k) => round(matrices[16 * joint + k])));
  return { type: "Hand", pose, joints_m };
}
