import { drawBlocks } from "./blocks.js";
import { el } from "./dom.js";
import { act } from "./store.js";

const dialog = document.querySelector("#modal");
const close = () => act("close");
let shownId;

dialog.oncancel = close;

// A modal is drawn once, so that what was typed survives its errors.
export function showModal(view) {
  if (view?.id !== shownId) {
    shownId = view?.id;
    dialog.replaceChildren(view ? draw(view) : "");
    if (view) dialog.showModal();
    else dialog.close();
  }
  for (const field of dialog.querySelectorAll("[name]")) {
    const error = view.errors[field.name] ?? "";
    field.ariaInvalid = String(Boolean(error));
    field.nextElementSibling.textContent = error;
  }
}

function draw(view) {
  const onsubmit = (event) => {
    event.preventDefault();
    act("submit", { values: Object.fromEntries(new FormData(event.target)) });
  };
  return el("form", { onsubmit },
    el("h2", { id: "modal-title" }, view.title.text),
    drawBlocks(view.blocks, () => {}),
    el("footer", {},
      el("button", { type: "button", className: "button", onclick: close }, view.close?.text ?? "Cancel"),
      view.submit && el("button", { className: "button primary" }, view.submit.text)));
}
