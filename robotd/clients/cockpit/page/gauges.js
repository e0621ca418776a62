// Speed against command, battery, timing and temperatures.

import { $, clamp, figure, make, write } from "./dom.js";

// Leftward is positive, and is drawn to the left.
const AXES = [
  { label: "Forward", unit: " m/s", sense: 1 },
  { label: "Left", unit: " m/s", sense: -1 },
  { label: "Turn left", unit: " rad/s", sense: -1 },
];
const FULL_SCALE = 1.5; // top speeds
const FRAME_RATE = 20; // Hz
const STRIDE_RATE = 2; // Hz, about; speeds are averaged over a stride
const FRAMES_PER_FIGURE = 5; // so that numbers can be read
const TRACE_POINTS = 61;
const ROOM = 25; // °C
const NEARLY_FLAT = 1.05; // of the lowest voltage allowed

export class Gauges {
  #velocity = [0, 0, 0];
  #recent = [];
  #trace = [];
  #frames = 0;
  #slowest = 0;

  constructor(profile) {
    this.profile = profile;
    this.rows = AXES.map(({ label }) =>
      make("div", "speed", make("span", "", label), make("div", "track"), make("span")),
    );
    this.cells = profile.joints.map((name) =>
      Object.assign(make("div", "cell", make("span", "", name), make("b")), { title: name }),
    );
    $("speeds").replaceChildren(...this.rows);
    $("heat").replaceChildren(...this.cells);
  }

  show(status, top) {
    const due = this.#frames++ % FRAMES_PER_FIGURE === 0;
    this.#slowest = Math.max(this.#slowest, status.latency_us);
    const stride = FRAME_RATE / (this.profile.crawl?.frequency ?? STRIDE_RATE);
    this.#recent = [...this.#recent, status.velocity].slice(-Math.round(stride));
    AXES.forEach(({ unit, sense }, i) => {
      const [, track, number] = this.rows[i].children;
      const asked = status.driven ? status.command[i] : 0;
      const scale = FULL_SCALE * Math.max(top[i], Math.abs(asked), 0.01);
      const share = (speed) => clamp((sense * speed) / scale, -1, 1).toFixed(2);
      this.#velocity[i] = this.#recent.reduce((sum, speeds) => sum + speeds[i], 0) / this.#recent.length;
      track.style.setProperty("--measured", share(this.#velocity[i]));
      track.style.setProperty("--asked-at", share(asked));
      if (due) write(number, figure(this.#velocity[i], top[i] < 0.1 ? 3 : 2, unit));
    });
    if (!due) return;
    this.#showTrace(status, top[0]);
    this.#showBattery(status);
    this.#showTiming(status);
    this.#showHeat(status);
  }

  #showTrace({ driven, command }, top) {
    this.#trace = [...this.#trace, [this.#velocity[0], driven ? command[0] : 0]].slice(-TRACE_POINTS);
    const scale = Math.max(FULL_SCALE * top, 0.01, ...this.#trace.flat().map(Math.abs));
    const first = TRACE_POINTS - this.#trace.length;
    ["trace-measured", "trace-asked"].forEach((id, k) => {
      $(id).setAttribute("points", this.#trace.map((speeds, i) => [first + i, -speeds[k] / scale]).join(" "));
    });
  }

  #showBattery({ voltage }) {
    const lowest = this.profile.limits.voltage;
    const limit = lowest ? `Lies down under ${figure(lowest, 1, " V")}` : "No limit is set";
    write($("battery"), figure(voltage, 1, " V"));
    write($("battery-note"), voltage ? limit : "These servos cannot tell");
    $("battery-card").classList.toggle("worrying", Boolean(voltage) && voltage < lowest * NEARLY_FLAT);
  }

  #showTiming({ rate, missed_deadlines: missed }) {
    write($("latency"), figure(this.#slowest / 1000, 2, " ms"));
    write($("timing-note"), `${rate} Hz, ${missed.toLocaleString("en")} missed`);
    $("timing-card").classList.toggle("worrying", this.#slowest * rate > 0.8e6);
    this.#slowest = 0;
  }

  #showHeat({ joints, temperature: hottest }) {
    const limit = this.profile.limits.temperature;
    write($("heat-note"), hottest ? `lies down at ${figure(limit, 0, " °C")}` : "cannot be read");
    this.profile.joints.forEach((name, i) => {
      const [cell, { temperature }] = [this.cells[i], joints[name]];
      write(cell.lastChild, figure(temperature, 0, "°"));
      cell.classList.toggle("unknown", temperature === null);
      cell.style.setProperty("--level", clamp((temperature - ROOM) / (limit - ROOM), 0, 1).toFixed(2));
    });
  }
}
