// What the server says this person can see, and where in it they are looking.
export const store = { screen: null, place: null, thread: null };

const toast = document.querySelector("#toast");
let redraw, stream, toastTimer;

export function onChange(listener) {
  redraw = listener;
}

export function become(user) {
  sessionStorage.user = user;
  stream?.close();
  stream = new EventSource(`/page/screen?user=${encodeURIComponent(user)}`);
  stream.onerror = () => warn("The demo has stopped. Start it again, then reload this page.");
  stream.onmessage = ({ data }) => {
    const before = store.screen;
    store.screen = JSON.parse(data);
    if (before?.user === store.screen.user) redraw(before);
    else if (store.place === before?.dm) go(store.screen.dm);
    else go(store.place ?? store.screen.channels[0], store.thread);
  };
}

export function go(place, thread = null) {
  Object.assign(store, { place, thread });
  if (place === "home") act("home");
  redraw();
}

// Where a Slack link to a message leads, if this is one.
export function destination(url) {
  const link = url.pathname.match(/^\/archives\/(\w+)\/p(\d+)(\d{6})$/);
  return link && { place: link[1], thread: url.searchParams.get("thread_ts") ?? `${link[2]}.${link[3]}` };
}

export async function act(name, details = {}) {
  const body = JSON.stringify({ user: store.screen.user, ...details });
  const response = await fetch(`/page/${name}`, { method: "POST", body }).catch(() => null);
  if (!response?.ok) warn(response ? await response.text() : "The demo is not running.");
}

export function warn(text) {
  Object.assign(toast, { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), 5000);
}
