// What the operator sees: panels that keep them company as they walk and turn, and that they can move.

import { Card, paintAge, paintCaption, paintDot, paintEpisodes, paintFloor, paintFrame, paintStatus } from "./cards.js";
import { now } from "./link.js";
import { Renderer } from "./renderer.js";
import { describe, describeEpisodes, legend } from "./wording.js";

const DISTANCE_M = 1.3;
const FREE_LOOK_DEG = 50; // the panels stay put until the head turns further than this
const FOLLOW_S = 0.3;
const TEXT_PERIOD_S = 0.25;
const FRAME_M = 0.03;
const DEGREES = 180 / Math.PI;

const wrap = (degrees) => degrees - 360 * Math.round(degrees / 360);
const clamp = (value, limit) => Math.min(Math.max(value, -limit), limit);
const square = (at, x, y, width, height) => at.translate(x, y).scale(width, height);

export class Scene {
  // Directions from the eyes (to the left, and up) and sizes.
  #panels = {
    outside: { yawDeg: -41, pitchDeg: 4, widthM: 0.68, heightM: 0 },
    head: { yawDeg: 0, pitchDeg: 9, widthM: 1.1, heightM: 0 },
    status: { yawDeg: 0, pitchDeg: -20.5, widthM: 1.1, heightM: 0 },
    episodes: { yawDeg: 0, pitchDeg: -33.5, widthM: 1.1, heightM: 0 },
  };
  #centre = null;
  #yawDeg = 0;
  #turning = false;
  #drawnS = 0;
  #writtenS = 0;
  #held = null; // the input source that drags, its panel, and where on the panel it points
  #floor;
  #link;
  #feeds;
  #views = [];
  #episodes = null;
  #renderer;
  #cards;

  constructor(session, floor, link, feeds, passthrough) {
    this.#floor = floor;
    this.#link = link;
    const renderer = (this.#renderer = new Renderer(session, passthrough ? [0, 0, 0, 0] : [0.035, 0.05, 0.07, 1]));
    this.#feeds = feeds;
    this.#cards = {
      status: new Card(renderer, 1024, 320, paintStatus),
      episodes: new Card(renderer, 1024, 210, paintEpisodes),
      frame: new Card(renderer, 4, 4, paintFrame).show(),
      age: new Card(renderer, 320, 48, paintAge),
      dot: new Card(renderer, 32, 32, paintDot).show(),
      floor: passthrough ? null : new Card(renderer, 1024, 1024, paintFloor).show(),
    };
    floor.addEventListener("reset", () => (this.#centre = null));
    session.addEventListener("squeezestart", (event) => event.inputSource.hand || this.#grab(event));
    // A pinch is the robot's grip while it follows.
    session.addEventListener("selectstart", (event) => link.status?.following || this.#grab(event));
    for (const end of ["squeezeend", "selectend"]) {
      session.addEventListener(end, (event) => event.inputSource === this.#held?.source && (this.#held = null));
    }
  }

  draw(frame, viewer, hands) {
    this.#follow(viewer.transform);
    this.#drag(frame);
    for (const feed of this.#feeds.slice(this.#views.length)) this.#addView(feed);
    if (now() - this.#writtenS > TEXT_PERIOD_S) this.#write(hands.some((hand) => hand?.type === "Hand"));
    const pictures = this.#views.filter((view) => view.feed.picture).flatMap((view) => this.#picture(view));
    this.#renderer.draw(viewer, [...this.#ground(), ...pictures, ...this.#status(), ...this.#collection(), ...this.#dots(viewer, hands)]);
  }

  /** Other cameras than the head's and the outside view are stacked on the left. */
  #addView(feed) {
    const row = this.#views.filter((view) => view.feed.side).length;
    const name = feed.side ? `side ${feed.view}` : feed.view;
    const panel = (this.#panels[name] ??= { yawDeg: 37, pitchDeg: 17 - 20 * row, widthM: 0.48, heightM: 0 });
    const caption = new Card(this.#renderer, Math.round(700 * panel.widthM), 52, paintCaption);
    this.#views.push({ feed, panel, caption: caption.show(feed.caption) });
  }

  #follow({ position, matrix }) {
    const headYawDeg = Math.atan2(-matrix[2], matrix[0]) * DEGREES; // of the ears' axis, which holds when looking down
    const share = this.#centre ? Math.min((now() - this.#drawnS) / FOLLOW_S, 1) : 1;
    if (!this.#centre) [this.#centre, this.#yawDeg] = [{ x: 0, y: 0, z: 0 }, headYawDeg];
    for (const axis of "xyz") this.#centre[axis] += share * (position[axis] - this.#centre[axis]);
    const turnDeg = wrap(headYawDeg - this.#yawDeg);
    this.#turning = Math.abs(turnDeg) > (this.#turning ? 3 : FREE_LOOK_DEG);
    if (this.#turning) this.#yawDeg += share * turnDeg;
    this.#drawnS = now();
  }

  /** Where a source's ray meets the sphere that the panels lie on. */
  #aim(frame, source) {
    const ray = frame.getPose(source.targetRaySpace, this.#floor)?.transform.matrix;
    if (!ray || !this.#centre) return null;
    const from = [..."xyz"].map((axis, k) => ray[12 + k] - this.#centre[axis]);
    const along = -from.reduce((sum, value, k) => sum + value * ray[8 + k], 0);
    const lengthM = Math.sqrt(Math.max(along ** 2 + DISTANCE_M ** 2 - Math.hypot(...from) ** 2, 0)) - along;
    const [x, y, z] = from.map((value, k) => value - lengthM * ray[8 + k]);
    return { yawDeg: Math.atan2(-x, -z) * DEGREES - this.#yawDeg, pitchDeg: Math.atan2(y, Math.hypot(x, z)) * DEGREES };
  }

  #grab({ frame, inputSource: source }) {
    const aim = this.#aim(frame, source);
    const within = (degrees, sizeM) => Math.abs(degrees) < Math.atan2(sizeM / 2, DISTANCE_M) * DEGREES;
    for (const panel of aim ? Object.values(this.#panels) : []) {
      const [yawDeg, pitchDeg] = [wrap(aim.yawDeg - panel.yawDeg), aim.pitchDeg - panel.pitchDeg];
      if (within(yawDeg, panel.widthM) && within(pitchDeg, panel.heightM)) this.#held = { source, panel, yawDeg, pitchDeg };
    }
  }

  #drag(frame) {
    const aim = this.#held && this.#aim(frame, this.#held.source);
    if (!aim) return void (this.#held = null);
    // Never so far that turning to look would push the panel away.
    this.#held.panel.yawDeg = clamp(wrap(aim.yawDeg - this.#held.yawDeg), FREE_LOOK_DEG);
    this.#held.panel.pitchDeg = clamp(aim.pitchDeg - this.#held.pitchDeg, 60);
  }

  #write(bareHands) {
    const { mode, age, hint } = describe(this.#link, true);
    this.#cards.status.show({ mode, hint, legend: legend(this.#link.status?.following, bareHands) });
    this.#cards.age.show(age);
    this.#episodes = describeEpisodes(this.#link, bareHands);
    if (this.#episodes) this.#cards.episodes.show(this.#episodes);
    for (const { feed, caption } of this.#views) if (feed.picture) caption.show(feed.caption);
    this.#writtenS = now();
  }

  #place(panel, aspect) {
    panel.heightM = panel.widthM / aspect;
    const { x, y, z } = this.#centre;
    const turned = new DOMMatrix().translate(x, y, z).rotate(0, this.#yawDeg + panel.yawDeg, 0);
    return turned.rotate(panel.pitchDeg, 0, 0).translate(0, 0, (panel === this.#held?.panel ? 0.08 : 0) - DISTANCE_M);
  }

  #picture(view) {
    const { feed, panel, caption } = view;
    if (view.uploaded !== feed.picture) view.texture = this.#renderer.upload((view.uploaded = feed.picture), view.texture);
    const at = this.#place(panel, feed.picture.width / feed.picture.height);
    const captionM = panel.widthM / caption.aspect;
    const frame = square(at, 0, -captionM / 2, panel.widthM + FRAME_M, panel.heightM + captionM + FRAME_M);
    return [
      ...(feed.view === "head" && this.#episodes?.active ? [{ texture: this.#cards.frame.texture, matrix: frame }] : []),
      { texture: view.texture, matrix: square(at, 0, 0, panel.widthM, panel.heightM), brightness: feed.frozen ? 0.3 : 1 },
      { texture: caption.texture, matrix: square(at, 0, -(panel.heightM + captionM) / 2, panel.widthM, captionM) },
    ];
  }

  #status() {
    const [{ status, age }, panel] = [this.#cards, this.#panels.status];
    const at = this.#place(panel, status.aspect);
    const ageM = 0.31 * panel.widthM;
    return [
      { texture: status.texture, matrix: square(at, 0, 0, panel.widthM, panel.heightM) },
      { texture: age.texture, matrix: square(at, ageM, 0.32 * panel.heightM, ageM, ageM / age.aspect) },
    ];
  }

  #collection() {
    if (!this.#episodes) return [];
    const [card, panel] = [this.#cards.episodes, this.#panels.episodes];
    return [{ texture: card.texture, matrix: square(this.#place(panel, card.aspect), 0, 0, panel.widthM, panel.heightM) }];
  }

  #ground() {
    const { floor } = this.#cards;
    return floor ? [{ texture: floor.texture, matrix: new DOMMatrix().rotate(-90, 0, 0).scale(6, 6) }] : [];
  }

  /** A dot on each tracked controller and fingertip, facing the eyes. */
  #dots(viewer, hands) {
    const points = hands.flatMap((hand) => {
      return hand?.joints_m ? [4, 9, 14, 19, 24].map((tip) => hand.joints_m[tip]) : hand?.pose ? [hand.pose.position_m] : [];
    });
    return points.map(([x, y, z]) => {
      const facing = Object.assign(DOMMatrix.fromFloat32Array(viewer.transform.matrix), { m41: x, m42: y, m43: z });
      return { texture: this.#cards.dot.texture, matrix: facing.scale(0.012, 0.012) };
    });
  }
}
