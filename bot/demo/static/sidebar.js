import { el, show } from "./dom.js";
import { avatar } from "./messages.js";
import { become, go, store } from "./store.js";

const seen = new Map(); // How many messages each person has seen in each place.

export function placeName(place) {
  const { dm, names } = store.screen;
  return { home: "Home tab", [dm]: "Direct message" }[place] ?? `# ${names[place] ?? "private"}`;
}

export function showSidebar() {
  const { cast, channels, dm, user, geminiModel } = store.screen;
  const people = cast.map((person) => ({ ...person, current: person.id === user }));
  const places = [...channels, dm, "home"].map((id) => ({ id, current: id === store.place, unread: unread(id) }));
  show(document.querySelector("#cast"), people, drawPerson);
  show(document.querySelector("#places"), places, drawPlace);
  show(document.querySelector("#model"), [geminiModel], drawModel);
}

function unread(place) {
  const key = `${store.screen.user} ${place}`;
  const count = store.screen.messages.filter((message) => message.channel === place && !message.thread_ts).length;
  if (place === store.place) seen.set(key, count);
  return Math.max(0, count - (seen.get(key) ?? 0));
}

function drawPerson({ id, name, title, current }) {
  return el("button", { ariaPressed: String(current), ariaLabel: `${name}, ${title}`, onclick: () => become(id) },
    avatar(id),
    el("span", {}, el("strong", {}, name.split(" ")[0]), el("small", {}, title)));
}

function drawPlace({ id, current, unread }) {
  return el("button", { ariaCurrent: String(current), onclick: () => go(id) },
    placeName(id),
    unread > 0 && el("span", { className: "unread" }, String(unread)));
}

function drawModel(geminiModel) {
  if (geminiModel) return el("span", {}, el("strong", {}, "Gemini is answering"), ` (${geminiModel}). The company is a sample.`);
  return el("span", {},
    el("strong", {}, "A rule-based stand-in is answering, not Gemini."),
    " Set GEMINI_API_KEY to use the real model.");
}
