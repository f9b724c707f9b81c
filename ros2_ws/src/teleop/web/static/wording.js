// What the operator is told, the same on the flat page and in the headset.

const LOST_S = 1;
const SLOW_S = 0.15;
const TONES = { engaging: "good", engaged: "good", standing: "ready", starting: "quiet", damping: "danger", damped: "danger" };

export const colour = (tone) => getComputedStyle(document.documentElement).getPropertyValue(`--${tone}`);

export const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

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
  return {
    mode: { text: sentence(status.mode), tone: TONES[status.mode] ?? "caution" },
    age: { text: `link ${Math.round(1000 * ageS)} ms`, tone: ageS > SLOW_S ? "caution" : "quiet" },
    hint: status.watching
      ? "Another headset is the operator. You can watch, and the flat page can stop the robot."
      : (inHeadset && status.notice) || status.hint,
  };
}

/** Null unless the launch collects episodes. With no link nobody knows whether it records. */
export function describeEpisodes(link, bareHands = false) {
  const episodes = link.status?.episodes;
  if (!episodes || episodes.phase === "off" || link.silenceS > LOST_S) return null;
  const { phase, kept, seconds, task, message, trouble, scene, success } = episodes;
  const [click, hold] = bareHands
    ? ["Right little finger", "Hold left little finger"]
    : ["Click right stick", "Hold left stick in"];
  const buttons = {
    idle: [`${click}: start`, ...(scene ? [`${hold}: reset`] : [])],
    waiting: [`${hold}: cancel`],
    recording: [`${click}: keep`, `${hold}: discard`],
  };
  return {
    active: phase === "recording",
    recording: {
      idle: { text: "Not recording", tone: "quiet" },
      waiting: { text: "About to record", tone: "caution" },
      recording: { text: `Recording ${seconds} s`, tone: "danger" },
    }[phase],
    kept: { text: `${kept} kept`, tone: "text" },
    task: success ? { text: `Done: ${task}`, tone: "good" } : { text: task, tone: "text" },
    outcome: { text: message, tone: trouble ? "caution" : "quiet" },
    buttons: { text: buttons[phase].join("   ·   "), tone: "ready" },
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
