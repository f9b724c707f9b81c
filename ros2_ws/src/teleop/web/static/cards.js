// The text and shapes in the headset, painted on canvases.

import { colour } from "./wording.js";

/** A texture that is painted again only when its content changes. */
export class Card {
  #renderer;
  #paint;
  #pen;
  #painted;

  constructor(renderer, width, height, paint) {
    this.#renderer = renderer;
    this.#paint = paint;
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    this.#pen = canvas.getContext("2d", { willReadFrequently: true });
    this.aspect = width / height;
  }

  show(content = null) {
    const key = JSON.stringify(content);
    if (key !== this.#painted) {
      const pen = this.#pen;
      pen.clearRect(0, 0, pen.canvas.width, pen.canvas.height);
      pen.textBaseline = "middle";
      this.#paint(pen, content, pen.canvas.width, pen.canvas.height);
      this.texture = this.#renderer.upload(pen.canvas, this.texture);
      this.#painted = key;
    }
    return this;
  }
}

const font = (size, weight = 400) => `${weight} ${size}px system-ui, sans-serif`;

function box(pen, tone, ...shape) {
  pen.fillStyle = colour(tone);
  pen.beginPath();
  pen.roundRect(...shape);
  pen.fill();
}

function write(pen, { text, tone }, style, x, y, align = "left", mostWidth = pen.canvas.width) {
  Object.assign(pen, { font: style, fillStyle: colour(tone), textAlign: align });
  pen.fillText(text, x, y, mostWidth);
}

function wrap(pen, text, style, width) {
  pen.font = style;
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && pen.measureText(longer).width <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

export function paintStatus(pen, { mode, hint, legend }, width, height) {
  const margin = 36;
  box(pen, mode.tone, 1, 1, width - 2, height - 2, 28);
  box(pen, "card", 5, 5, width - 10, height - 10, 24);
  box(pen, mode.tone, margin, 41, 30, 30, 15);
  write(pen, mode, font(52, 700), margin + 48, 58);

  let size = 36;
  const lines = () => wrap(pen, hint, font(size), width - 2 * margin);
  while (size > 20 && lines().length * size > 96) size -= 4;
  lines().forEach((text, row) => write(pen, { text, tone: "text" }, font(size), margin, 122 + 1.22 * size * row));

  box(pen, "line", margin, height - 112, width - 2 * margin, 2, 0);
  const column = (width - 2 * margin) / legend.length;
  legend.forEach(([button, meaning, tone], index) => {
    const x = margin + column * (index + 0.5);
    write(pen, { text: button, tone }, font(29, 700), x, height - 78, "center", column - 10);
    write(pen, { text: meaning, tone: "quiet" }, font(27), x, height - 42, "center", column - 10);
  });
}

export function paintEpisodes(pen, { recording, kept, task, outcome, buttons }, width, height) {
  const margin = 36;
  box(pen, recording.tone, 1, 1, width - 2, height - 2, 28);
  box(pen, "card", 5, 5, width - 10, height - 10, 24);
  box(pen, recording.tone, margin, 31, 30, 30, 15);
  write(pen, recording, font(44, 700), margin + 48, 48);
  write(pen, kept, font(44, 700), width - margin, 48, "right");
  [task, outcome, buttons].forEach(({ text, tone }, row) => {
    const [line, more] = wrap(pen, text, font(29), 1.3 * (width - 2 * margin)); // it may be squeezed a little
    write(pen, { text: more ? `${line}…` : line, tone }, font(29), margin, 100 + 39 * row, "left", width - 2 * margin);
  });
}

/** Behind the robot's camera while an episode is recorded. */
export function paintFrame(pen, _, width, height) {
  box(pen, "danger", 0, 0, width, height, 0);
}

export function paintAge(pen, age, width, height) {
  write(pen, age, font(32), width - 4, height / 2, "right");
}

export function paintCaption(pen, caption, width, height) {
  box(pen, "card", 0, 0, width, height, [0, 0, 18, 18]);
  write(pen, caption, font(28), 20, height / 2, "left", width - 40);
}

export function paintDot(pen, _, width) {
  box(pen, "ready", 1, 1, width - 2, width - 2, width);
}

/** Rings on the floor, for balance when the room cannot be seen. */
export function paintFloor(pen, _, width) {
  Object.assign(pen, { strokeStyle: colour("line"), lineWidth: 2 });
  for (const share of [0.25, 0.5, 0.75, 0.99]) {
    pen.beginPath();
    pen.arc(width / 2, width / 2, (share * width) / 2, 0, 2 * Math.PI);
    pen.stroke();
  }
}
