// Joins the link, the controls and the displays.

import { $, write } from "./dom.js";
import { Gauges } from "./gauges.js";
import { Hands } from "./hands.js";
import { Link } from "./link.js";
import { showMorphology } from "./morphology.js";
import { Stage } from "./stage.js";

const NOTICE_TIME = 6000; // ms
const LEAST_GAP = 25; // ms between commands, should frames come in a burst
const DOWN = ["passive", "lying_down", "fault"];

let number = null; // of this page
let offers = [];
let gauges = null;
let atHelm = false;
let stopping = false; // STOP was pressed, and no status has shown since that nothing drives
let steered = 0;
let notice = { words: "", until: 0 };

const stage = new Stage($("stage"));
const link = new Link(hear, (why) => showOffline("no link", why));
const hands = new Hands(grip, () => link.send("let_go"));

function grip() {
  if (atHelm) link.send("walk", { push: hands.push });
  else hands.forget();
}

function hear(message) {
  if (message.kind === "hello") {
    number = message.number;
    if (stopping) link.send("stop"); // never a late estop, which would drop the robot unawares
  }
  if (message.kind === "robot") meet(message);
  if (message.kind === "frame") follow(message);
  if (message.kind === "notice") {
    notice = { words: message.words, until: performance.now() + NOTICE_TIME };
    $("view").scrollIntoView({ block: "nearest" });
    hands.forget();
  }
}

function meet(robot) {
  const chosen = $("choice").value;
  offers = robot.offers;
  $("choice").replaceChildren(...offers.map(({ name }) => new Option(name, name, false, name === chosen)));
  write($("name"), robot.profile.name);
  document.title = `${robot.profile.name} · robotd`;
  gauges = new Gauges(robot.profile);
  stage.meet(robot.profile);
}

// Commands answer frames, so a page that hears nothing sends none.
function follow(frame) {
  const { status } = frame;
  if (frame.absence) return showOffline("no daemon", frame.absence);
  stopping &&= status.driven;
  setHelm(frame.holder === number && !frame.loading);
  if (hands.holding && performance.now() - steered > LEAST_GAP) {
    steered = performance.now();
    link.send("steer", { push: hands.push });
  }
  showState(status.state, status.state.replace("_", " "));
  showAlert(frame.alert);
  showHint(frame);
  $("twin").hidden = !status.sim;
  if (frame.holder && frame.holder !== number) $("choice").value = frame.choice;
  $("choice").disabled = frame.loading || status.driven;
  $("stand").disabled = atHelm || frame.loading || Boolean(status.fault) || !offers.length;
  $("lie_down").disabled = DOWN.includes(status.state) && !status.torque;
  $("reset").disabled = status.state !== "fault";
  document.body.classList.toggle("offline", !status.joints);
  if (!status.joints || !gauges) return;
  const top = offers.find(({ name }) => name === $("choice").value)?.top ?? [0, 0, 0];
  gauges.show(status, top);
  showMorphology(status, stage.profile);
  stage.follow(status, top);
}

function setHelm(mine) {
  if (atHelm && !mine) hands.forget();
  document.body.classList.toggle("at-helm", (atHelm = mine));
}

function hint({ status, holder, loading, choice }) {
  if (status.fault || status.trouble) return "";
  if (holder && holder !== number) return "Another page is driving. Stand takes over.";
  if (loading) return `Loading ${choice}…`;
  if (atHelm) return hands.holding ? "" : "Push the stick to walk. Let go to stop.";
  if (status.driven) return `Another program is driving, with ${status.controller}.`;
  return DOWN.includes(status.state) ? "Press Stand to begin." : "Press Stand to take the controls.";
}

function showHint(frame) {
  const noticing = performance.now() < notice.until;
  write($("hint"), noticing ? notice.words : hint(frame));
  $("hint").classList.toggle("notice", noticing);
}

function showState(state, words) {
  if ($("state").dataset.state !== state) $("state").dataset.state = state;
  write($("state"), words);
}

// The first sentence says what happened, and the rest what to do.
function showAlert(words) {
  const [title, ...advice] = words.replace(". ", ".\n").split("\n");
  write($("alert-title"), title);
  write($("alert-advice"), advice.join(" "));
  $("alert").hidden = !words;
}

function showOffline(state, why) {
  setHelm(false);
  showState("offline", state);
  showAlert(why);
  write($("hint"), "");
  document.body.classList.add("offline");
  for (const button of $("orders").children) button.disabled = true;
}

function order(op) {
  link.send(op, op === "stand" ? { choice: $("choice").value } : {});
  stopping ||= op === "stop" || op === "estop";
  hands.forget();
  notice.until = 0;
}

for (const op of ["stand", "lie_down", "reset"]) $(op).onclick = () => order(op);
for (const op of ["stop", "estop"]) {
  // A second finger makes no click, and a stop should not wait for the finger to lift.
  $(op).onpointerdown = () => order(op);
  $(op).onclick = ({ detail }) => detail || order(op);
}
$("choice").onchange = () => {
  $("choice").blur();
  if (atHelm) order("stand");
};
