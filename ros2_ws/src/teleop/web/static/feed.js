// One of the robot's views. The next picture is asked for when the last is decoded, so none can queue.

const FROZEN_S = 1;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Feed {
  picture = null;
  captureS = null; // on the host's clock
  #link;

  constructor(link, view, title, side = false) {
    this.#link = link;
    this.view = view;
    this.title = title;
    this.side = side;
    this.#pull();
  }

  get frozen() {
    return this.#link.ageS(this.captureS) > FROZEN_S;
  }

  get caption() {
    const ageS = this.#link.ageS(this.captureS);
    if (this.frozen) return { text: `${this.title} · frozen for ${Math.floor(ageS)} s`, tone: "danger" };
    return { text: `${this.title} · ${ageS.toFixed(1)} s old`, tone: ageS > FROZEN_S / 2 ? "caution" : "quiet" };
  }

  async #pull() {
    let after = "";
    while (!this.#link.closed) {
      try {
        const response = await this.#link.fetch(`picture/${this.view}`, { after });
        if (response.status === 204) {
          await sleep(this.picture ? 50 : 500);
          continue;
        }
        const picture = await createImageBitmap(await response.blob());
        after = response.headers.get("Capture-Time");
        this.picture?.close();
        [this.picture, this.captureS] = [picture, Number(after)];
      } catch {
        await sleep(300); // the caption shows the picture's age, and the link its own trouble
      }
    }
  }
}
