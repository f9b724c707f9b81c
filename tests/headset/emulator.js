// Runs before the page: makes the browser a Quest 3, as `device`, and gives the tests a body to pose.

window.device = new IWER.XRDevice(IWER.metaQuest3, { visibilityMask: null });
device.installRuntime({ forceInstall: true });

// Positions are WebXR's: x right, y up, z back. Controllers are placed by their aim pose.
const parts = { head: device, left: device.controllers.left, right: device.controllers.right };
const goals = {};
let last = performance.now();

/** Move parts to their goals at a person's speed. Resolves on arrival. */
window.moveTo = (targets, speed = 1.0) =>
  Promise.all(Object.entries(targets).map(([part, to]) => new Promise((done) => (goals[part] = { to, speed, done }))));

const rest = Object.fromEntries(Object.entries(parts).map(([name, { position: p }]) => [name, [p.x, p.y, p.z]]));
window.trembling = false;
(function step() {
  requestAnimationFrame(step);
  const [now, seconds] = [performance.now(), Math.min(performance.now() - last, 50) / 1000];
  last = now;
  for (const [name, { to, speed, done }] of Object.entries(goals)) {
    const gap = to.map((value, k) => value - rest[name][k]);
    const share = Math.min((speed * seconds) / Math.hypot(...gap), 1) || 0;
    rest[name] = rest[name].map((value, k) => value + share * gap[k]);
    if (Math.hypot(...gap) < 1e-6) delete goals[name], done();
  }
  // Real tracking never repeats a pose exactly, and the stack takes one that does for frozen.
  const tremor = (k) => (trembling ? 0.0005 * Math.sin(now / 40 + 2 * k) : 0);
  for (const [name, { position }] of Object.entries(parts)) position.set(...rest[name].map((v, k) => v + tremor(k)));
})();
