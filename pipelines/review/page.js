// The review page. Names of classes and files only ever become text nodes. Times are seconds in the whole recording.

const SHORTEST = 0.005; // seconds of a box
const LEAST_DRAG = 5; // pixels; less is a click
const NUDGE = 1 / 200; // of the view, for an arrow key
const CLASS_KEYS = "1234567890";
const CLASS_BUTTONS = 30;
const LABEL_ROWS = 4; // that the boxes' names take turns in

const $ = (id) => document.getElementById(id);
const player = new Audio();
const media = new Map(); // by a candidate's number: a promise of the addresses of its picture and sound

let state; // from the server
let question; // the one that is shown
let boxes = []; // {onset, offset, label}, with `asked` on the candidate and `suggested` on the view's other detections
let selected;
let whole = false; // whether an answer labels the whole view, for every class
let busy = false;
let seen = false; // whether the question's picture and sound have come
let stopAt = 1; // share of the view

function element(tag, properties = {}, style = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

function complain(message) {
  $("error").textContent = message;
  $("error").hidden = !message;
}

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The review has stopped. Run the command again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

async function send(action) {
  if (busy) return;
  busy = true;
  try {
    show(await (await request("state", action && { method: "POST", body: JSON.stringify(action) })).json(), action);
    complain("");
  } catch (error) {
    complain(error.message);
    await request("state").then(async (response) => show(await response.json())).catch(() => {});
  }
  busy = false;
}

// What is shown

const length = () => question.view[1] - question.view[0];
const share = (time) => (time - question.view[0]) / length();
const percent = (fraction) => `${100 * fraction}%`;
const place = (onset, offset) => ({ left: percent(share(onset)), width: percent(share(offset) - share(onset)) });
const shownBoxes = () => boxes.filter((box) => whole || !box.suggested);
const boxOf = ([onset, offset, label], marks) => ({ onset, offset, label, ...marks });

function loadMedia() {
  const wanted = state.questions.map(({ number }) => number);
  for (const [number, addresses] of media) {
    if (wanted.includes(number)) continue;
    addresses.then((both) => both.forEach(URL.revokeObjectURL)).catch(() => {});
    media.delete(number);
  }
  for (const number of wanted.filter((number) => !media.has(number))) {
    const address = async (kind) => URL.createObjectURL(await (await request(`${kind}/${number}`)).blob());
    media.set(number, Promise.all([address("picture"), address("sound")]));
    media.get(number).catch(() => {}); // reported when its turn comes
  }
}

function show(next, action) {
  const isNew = next.questions[0]?.number !== question?.number || action?.do === "undo";
  state = next;
  question = state.questions[0];
  loadMedia();
  $("choice").value = state.choice;
  $("counts").textContent = Object.entries(state.counts).map(([verdict, count]) => `${count} ${verdict}`).join(" · ");
  $("undo").disabled = !Object.values(state.counts).some(Boolean);
  $("estimate").hidden = $("overall").hidden = !state.precision.length;
  $("overall").textContent = `Precision ${state.precision[0]?.[1]}`;
  $("precision").replaceChildren(
    ...state.precision.flatMap(([label, text]) => [element("dt", {}, {}, label || "All classes"), element("dd", {}, {}, text)]),
  );
  $("done").hidden = Boolean(question);
  $("question").hidden = !question;
  if (isNew) player.pause();
  if (question && isNew) ask();
}

async function ask() {
  const { number, candidate, filename, confidence, threshold } = question;
  boxes = [boxOf(candidate, { asked: true }), ...question.detected.map((event) => boxOf(event, { suggested: true }))];
  selected = boxes[0];
  seen = false;
  $("label").textContent = candidate[2];
  $("facts").replaceChildren(
    element("bdi", {}, {}, filename),
    ` at ${candidate[0].toFixed(2)} s · score ${confidence.toFixed(2)}, threshold ${threshold.toFixed(2)}`,
    state.slowed > 1 ? ` · played ${state.slowed.toFixed(1)} times slower` : "",
  );
  $("names").replaceChildren(...state.classes.map((value) => element("option", { value })));
  $("picture").hidden = true;
  drawAxes();
  draw();
  try {
    const [picture, sound] = await media.get(number);
    if (question?.number !== number) return;
    Object.assign($("picture"), { src: picture, hidden: false });
    player.src = sound;
    seen = true;
    draw();
    play();
  } catch (error) {
    if (question?.number === number) complain(error.message);
  }
}

function drawAxes() {
  const hertz = (value) => (value < 1000 ? `${value} Hz` : `${value / 1000} kHz`);
  $("hertz").replaceChildren(...state.ticks.map(([at, value]) => element("span", {}, { bottom: percent(at) }, hertz(value))));
  const least = length() / Math.max(2, $("plot").clientWidth / 80);
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least))).find((size) => size >= least);
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  const ticks = [];
  for (let count = Math.ceil(question.view[0] / step); share(count * step) < 0.97; count++) {
    ticks.push(element("span", {}, { left: percent(share(count * step)) }, `${(count * step).toFixed(digits)} s`));
  }
  $("seconds").replaceChildren(...ticks);
}

function drawBox(box, index) {
  const name = element("bdi", {}, { top: `${1.5 * (index % LABEL_ROWS)}em` }, box.label);
  const kind = box.fixed ? "fixed" : box === selected ? "selected" : "";
  const side = share(box.onset) > 0.5 ? "late" : ""; // its name runs towards the middle
  const made = element("div", { className: `box ${kind} ${side}`, box }, place(box.onset, box.offset), name);
  for (const edge of box.fixed ? [] : ["onset", "offset"]) {
    made.appendChild(element("div", { className: "edge", box })).dataset.edge = edge;
  }
  return made;
}

function draw() {
  const shown = shownBoxes();
  if (!shown.includes(selected)) selected = shown[0];
  const heard = whole ? [question.view] : [question.candidate, ...shown.map((box) => [box.onset, box.offset])];
  $("boxes").replaceChildren(
    ...[...shown, ...question.confirmed.map((event) => boxOf(event, { fixed: true }))].map(drawBox),
    ...heard.map(([onset, offset]) => element("div", { className: "heard" }, place(onset, offset))),
  );
  $("claim").textContent = whole
    ? "Your answer labels the whole view: wherever there is no box, none of the classes sounds."
    : "Your answer labels only the underlined spans, each for its own class.";
  $("whole").setAttribute("aria-pressed", whole);
  $("confirm").disabled = $("reject").disabled = !seen;
  $("remove").disabled = $("play-box").disabled = !selected;
  $("classes").replaceChildren(
    ...state.classes.slice(0, CLASS_BUTTONS).map((label, index) => {
      const key = index < CLASS_KEYS.length ? [element("kbd", {}, {}, CLASS_KEYS[index]), " "] : [];
      const properties = { title: label, disabled: !selected, onclick: () => relabel(label) };
      return element("button", { ...properties, ariaPressed: label === selected?.label }, {}, ...key, label);
    }),
  );
}

// Sound

async function play([onset, offset] = question.view) {
  if (!seen) return;
  player.currentTime = (onset - question.view[0]) * state.slowed;
  stopAt = share(offset);
  await player.play().catch(() => {}); // a browser plays nothing before the first key or click
}

function followPlayer() {
  const played = player.currentTime / player.duration;
  if (played >= stopAt) player.pause();
  $("playhead").hidden = player.paused;
  $("playhead").style.left = percent(played);
  if (!player.paused) requestAnimationFrame(followPlayer);
}

// Editing

function relabel(label) {
  if (selected && label) Object.assign(selected, { label, suggested: false });
  draw();
}

function moveEdge(box, edge, time) {
  const [least, most] = edge === "onset" ? [question.view[0], box.offset - SHORTEST] : [box.onset + SHORTEST, question.view[1]];
  box[edge] = Math.min(most, Math.max(least, time));
  box.suggested = false;
  draw();
}

function timeAt(event) {
  const { left, width } = $("plot").getBoundingClientRect();
  return question.view[0] + length() * Math.min(1, Math.max(0, (event.clientX - left) / width));
}

function startDrag(down) {
  if (down.button) return;
  const { box, dataset } = down.target;
  const start = timeAt(down);
  const grip = dataset.edge ? box[dataset.edge] - start : 0;
  let drawn;
  selected = box ?? selected;
  $("plot").setPointerCapture(down.pointerId);
  $("plot").onlostpointercapture = () => ($("plot").onpointermove = null);
  $("plot").onpointermove = (move) => {
    const now = timeAt(move);
    if (dataset.edge) return moveEdge(box, dataset.edge, now + grip);
    if (Math.abs(move.clientX - down.clientX) < LEAST_DRAG || Math.abs(now - start) < SHORTEST) return;
    if (!drawn) boxes.push((selected = drawn = { label: (selected ?? boxOf(question.candidate)).label }));
    [drawn.onset, drawn.offset] = [Math.min(start, now), Math.max(start, now)];
    draw();
  };
  draw();
}

function answer(kept) {
  const events = kept.map(({ onset, offset, label }) => [onset, offset, label]);
  if (seen) send({ do: "answer", number: question.number, events, complete: whole });
}

function nudge(direction, event) {
  const edge = event.shiftKey ? "offset" : "onset";
  if (selected) moveEdge(selected, edge, selected[edge] + direction * NUDGE * length());
}

// By the id of their button, if they have one.
const actions = {
  confirm: () => answer(shownBoxes()),
  reject: () => answer(shownBoxes().filter((box) => !box.asked)),
  skip: () => send({ do: "skip", number: question.number }),
  undo: () => send({ do: "undo" }),
  like: () => send({ do: "like", number: question.number }),
  play: () => (player.paused ? play() : player.pause()),
  "play-box": () => selected && play([selected.onset, selected.offset]),
  remove() {
    boxes = boxes.filter((box) => box !== selected);
    draw();
  },
  whole() {
    whole = !whole;
    draw();
  },
  next() {
    selected = shownBoxes()[shownBoxes().indexOf(selected) + 1];
    draw();
  },
  earlier: (event) => nudge(-1, event),
  later: (event) => nudge(1, event),
  name: () => $("other").focus(),
};
const KEYS = {
  y: "confirm", n: "reject", s: "skip", u: "undo", l: "like", " ": "play", p: "play-box", w: "whole", b: "next",
  c: "name", delete: "remove", backspace: "remove", arrowleft: "earlier", arrowright: "later",
};

function onKey(event) {
  const key = event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (!(Object.hasOwn(KEYS, key) || CLASS_KEYS.includes(key)) || (!question && key !== "u")) return;
  event.preventDefault();
  if (busy || (event.repeat && !key.startsWith("arrow"))) return; // a key that is held down answers once
  if (CLASS_KEYS.includes(key)) relabel(state.classes[CLASS_KEYS.indexOf(key)]);
  else actions[KEYS[key]](event);
}

function takeTypedClass() {
  relabel($("other").value.trim());
  $("other").value = "";
  $("other").blur();
}

for (const [id, action] of Object.entries(actions)) $(id)?.addEventListener("click", action);
document.addEventListener("keydown", onKey);
// Space plays. It must not also press the button that was clicked last.
document.addEventListener("keyup", (event) => event.key === " " && event.target.matches("button") && event.preventDefault());
$("plot").addEventListener("pointerdown", startDrag);
$("other").addEventListener("change", takeTypedClass);
$("other").addEventListener("keydown", (event) => event.key === "Escape" && $("other").blur());
$("choice").addEventListener("change", () => {
  $("choice").blur();
  send({ do: "choose", choice: $("choice").value });
});
player.addEventListener("play", followPlayer);
addEventListener("resize", () => question && drawAxes());
send();
