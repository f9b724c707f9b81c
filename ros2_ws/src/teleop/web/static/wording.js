// What the operator is told, the same on the flat page and in the headset.

const LOST_S = 1;
const SLOW_S = 0.15;
const TONES = { engaging: "good", engaged: "good", standing: "ready", starting: "quiet", damping: "danger", damped: "danger" };

export const colour = (tone) => getComputedStyle(document.documentElement).getPropertyValue(`--${tone}`);

export function describe(link, inHeadset) {
  const { status, silenceS } = link;
  if (silenceS > LOST_S) {
    return {
      mode: { text: "No link", tone: "danger" },
      age: { text: `silent for ${Math.floor(silenceS)} s`, tone: "danger" },
      hint: "Reconnecting. The robot pauses by itself, and no button here reaches it.",
    };
  }
  if (!status) return { mode: { text: "Connecting", tone: "quiet" }, age: { text: "", tone: "quiet" }, hint: "" };
  const heardS = (inHeadset && !status.watching && status.frame_age_s) || status.delay_s;
  const ageS = silenceS > 2 * SLOW_S ? Math.max(silenceS, heardS) : heardS;
  const mode = status.mode.charAt(0).toUpperCase() + status.mode.slice(1).replaceAll("_", " ");
  return {
    mode: { text: mode, tone: TONES[status.mode] ?? "caution" },
    age: { text: `link ${Math.round(1000 * ageS)} ms`, tone: ageS > SLOW_S ? "caution" : "quiet" },
    hint: status.watching
      ? "Another headset is the operator. You can watch, and the flat page can stop the robot."
      : (inHeadset && status.notice) || status.hint,
  };
}

/** The buttons that matter now, as [button, what it does, tone]. */
export function legend(following, bareHands) {
  const [lower, clutch, stop, emergency] = bareHands
    ? ["Right middle", "Left middle", "Ring", "Both rings"]
    : ["A", "X", "B or Y", "B + Y"];
  return [
    [lower, following ? "pause" : "engage", "ready"],
    following ? [clutch, "rest arms", "text"] : ["T-pose", "calibrate", "text"],
    [stop, "stop", "caution"],
    [emergency, "emergency stop", "danger"],
  ];
}
