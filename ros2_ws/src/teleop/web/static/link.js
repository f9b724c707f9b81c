// The page's side of web/server.py: pairing, the socket that mends itself, and the stop buttons.

const UNPAIRED = 4001;
const REPLACED = 4002;
const SILENCE_S = 2; // then the socket is given up, whatever TCP thinks
const STALL_S = 0.7; // just past the longest stall that the robot rides out
const RETRY_MS = 300;
const MOST_BUFFERED_BYTES = 4096;

export const now = () => performance.now() / 1000;

export async function pair(code) {
  const response = await fetch("pair", { method: "POST", body: code });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

export class Link {
  status = null;
  closed = false;
  #token;
  #onRefused;
  #socket = null;
  #heardS = now();
  #watchdog;
  #buttonsSent = "";

  constructor(token, onRefused) {
    this.#token = token;
    this.#onRefused = onRefused;
    this.#connect();
  }

  /** How long nothing has come from the robot's computer. */
  get silenceS() {
    return now() - this.#heardS;
  }

  /** The age of a time on the host's clock. */
  ageS(hostS) {
    return Math.max(now() + (this.status?.offset_s ?? -Infinity) - hostS, 0);
  }

  /** On a slow link poses are dropped, never queued. A frame in which a button changed always goes. */
  sendFrame(frame) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    const buttons = String([!frame.head, ...frame.hands.flatMap((hand) => [hand?.lower, hand?.upper, hand?.click])]);
    // The system's own buffer hides a stall from bufferedAmount for a long while; silence shows it.
    const stalled = this.#socket.bufferedAmount > MOST_BUFFERED_BYTES || this.silenceS > STALL_S;
    if (stalled && buttons === this.#buttonsSent) return;
    this.#buttonsSent = buttons;
    this.#socket.send(JSON.stringify(frame));
  }

  /** On a connection of its own, so that it neither waits for the poses nor delays them. */
  async fetch(path, query = {}, method = "GET") {
    const url = `${path}?${new URLSearchParams({ token: this.#token, ...query })}`;
    const response = await fetch(url, { method, signal: AbortSignal.timeout(SILENCE_S * 1000) });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(`wss://${location.host}/link?token=${this.#token}`));
    socket.onmessage = ({ data }) => {
      this.status = JSON.parse(data);
      this.#heardS = now();
      socket.send(JSON.stringify({ type: "Echo", sent_s: this.status.sent_s, page_s: this.#heardS }));
      this.#expectWithin(SILENCE_S);
    };
    socket.onclose = ({ code }) => this.#drop(code);
    this.#expectWithin(2 * SILENCE_S);
  }

  #expectWithin(seconds) {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#drop(), seconds * 1000);
  }

  #drop(code) {
    clearTimeout(this.#watchdog);
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.closed = code === UNPAIRED || code === REPLACED;
    if (!this.closed) setTimeout(() => this.#connect(), RETRY_MS);
    else if (code === UNPAIRED) this.#onRefused("The launch has changed. Enter its new code.");
    else this.#onRefused("A copy of this page took over. Enter the code to use this one too.");
  }
}
