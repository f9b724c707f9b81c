// The flat page: pair, watch, stop, and enter the headset.

import { Feed } from "./feed.js";
import { Link, pair } from "./link.js";
import { enterHeadset } from "./session.js";
import { describe, describeEpisodes, sentence } from "./wording.js";

const element = (id) => document.getElementById(id);
const UNREACHABLE = "The robot's computer does not answer. Is the launch still running?";
const reason = (error) => (error.name === "Error" ? error.message : UNREACHABLE);

let link = null;
let feeds = [];
let session = null;
const drawn = new WeakSet();

function askForCode(refusal = "") {
  sessionStorage.removeItem("token");
  session?.end();
  link = null;
  element("driving").hidden = true;
  element("pairing").hidden = false;
  element("refusal").textContent = refusal;
  element("code").value = "";
  element("code").focus();
}

function start(token) {
  sessionStorage.setItem("token", token);
  link = new Link(token, askForCode);
  feeds = [new Feed(link, "head", "Robot's camera"), new Feed(link, "outside", "From outside")];
  for (const figure of document.querySelectorAll("[id^=side-]")) figure.remove();
  element("pairing").hidden = true;
  element("driving").hidden = false;
}

function show(target, { text, tone }) {
  if (target.textContent !== text) target.textContent = text;
  target.style.setProperty("--tone", `var(--${tone})`);
}

/** The launch's other cameras, once the link has named them. */
function addSideViews() {
  for (const view of link.status?.side_views ?? []) {
    if (!feeds.some((feed) => feed.view === view)) feeds.push(new Feed(link, view, sentence(view), true));
  }
}

function figureOf({ view, side }) {
  if (!side) return element(view);
  const id = `side-${view}`;
  return element(id) ?? element("pictures").appendChild(Object.assign(element("head").cloneNode(true), { id }));
}

function showEpisodes(episodes) {
  element("episodes").hidden = !episodes;
  if (episodes) for (const part of ["recording", "kept", "task", "outcome"]) show(element(part), episodes[part]);
}

function refresh() {
  if (!link) return;
  addSideViews();
  if (session) return;
  showEpisodes(describeEpisodes(link));
  const { mode, age, hint } = describe(link, false);
  show(element("mode"), mode);
  show(element("link"), age);
  show(element("hint"), { text: hint, tone: "text" });
  if (link.status) element("robot").textContent = link.status.simulated ? "Simulated G1" : "Real G1";
  for (const feed of feeds) {
    const [{ picture, caption }, figure] = [feed, figureOf(feed)];
    figure.hidden = !picture;
    if (!picture) continue;
    show(figure.querySelector("figcaption"), caption);
    if (drawn.has(picture)) continue;
    drawn.add(picture);
    const canvas = Object.assign(figure.querySelector("canvas"), { width: picture.width, height: picture.height });
    canvas.getContext("2d").drawImage(picture, 0, 0);
  }
}

async function offerHeadset() {
  const supported = (mode) => navigator.xr?.isSessionSupported(mode).catch(() => false);
  const [vr, ar] = await Promise.all([supported("immersive-vr"), supported("immersive-ar")]);
  element("enter").disabled = !vr && !ar;
  element("enter").textContent = vr || ar ? "Enter VR" : "No headset here";
  element("passthrough").checked = Boolean(ar);
  element("passthrough").parentElement.hidden = !(vr && ar);
  element("legs").parentElement.hidden = !vr && !ar;
}

element("pairing").onsubmit = async (event) => {
  event.preventDefault();
  await pair(element("code").value.replace(/\D/g, "")).then(start, (error) => askForCode(reason(error)));
};

element("enter").onclick = async () => {
  element("trouble").textContent = "";
  try {
    const choices = { passthrough: element("passthrough").checked, legs: element("legs").checked };
    session = await enterHeadset(link, feeds, choices);
    session.addEventListener("end", () => (session = null));
  } catch (error) {
    element("trouble").textContent = `The headset did not start: ${error.message}`;
  }
};

for (const request of ["stop", "emergency_stop"]) {
  element(request).onclick = async () => {
    element("trouble").textContent = "";
    await link.fetch(`request/${request}`, {}, "POST").catch((error) => {
      element("trouble").textContent = `The stop was not confirmed. ${reason(error)}`;
    });
  };
}

const token = sessionStorage.getItem("token");
if (token) start(token);
else askForCode();
offerHeadset();
setInterval(refresh, 100);
