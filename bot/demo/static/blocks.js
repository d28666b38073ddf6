// Block Kit as elements. `press` is given the action that Slack would send for a click.
import { el } from "./dom.js";
import { emoji, link, mention, mrkdwn } from "./mrkdwn.js";

const SPAN_STYLES = { code: "code", bold: "strong", italic: "em", strike: "s" };
const PARAGRAPHS = { rich_text_section: "div", rich_text_preformatted: "pre", rich_text_quote: "blockquote" };

const BLOCKS = {
  header: (block) => el("h3", {}, text(block.text)),
  divider: () => el("hr"),
  context: (block) => el("div", { className: "context" }, block.elements.map(text)),
  actions: (block, press) => el("div", { className: "actions" }, block.elements.map((each) => control(each, press))),
  rich_text: (block) => el("div", { className: "text" }, block.elements.map(paragraph)),
  section: (block, press) =>
    el("div", { className: "section" },
      el("div", {}, block.text && text(block.text), block.fields && el("div", { className: "fields" }, block.fields.map(text))),
      block.accessory && control(block.accessory, press)),
  input: (block) =>
    el("label", { className: "input" },
      el("strong", {}, block.label.text, block.optional && el("small", {}, " (optional)")),
      field(block.element, block.block_id),
      el("span", { className: "error", role: "alert" }),
      block.hint && el("small", {}, block.hint.text)),
};

export function drawBlocks(blocks, press) {
  const drawn = blocks.map((block) => BLOCKS[block.type](block, (action) => press({ ...action, block_id: block.block_id })));
  return el("div", { className: "blocks" }, drawn);
}

function text(object) {
  if (object.type === "mrkdwn") return el("div", { className: "text" }, mrkdwn(object.text));
  const plain = object.emoji === false ? object.text : object.text.replace(/:(\w+):/g, (_, name) => emoji(name));
  return el("div", { className: "text" }, plain);
}

function control(element, press) {
  if (element.type === "overflow") return overflow(element, press);
  const onclick = () => {
    if (element.url) link(element.url, "").click?.();
    press(element);
  };
  return el("button", { type: "button", className: `button ${element.style ?? ""}`, onclick }, element.text.text);
}

function overflow({ action_id, options }, press) {
  const menu = el("div", { className: "menu", popover: "auto", role: "menu" });
  const opener = el("button", { type: "button", className: "button", ariaLabel: "More", popoverTargetElement: menu }, "···");
  for (const option of options) {
    const onclick = () => {
      menu.hidePopover();
      press({ type: "overflow", action_id, selected_option: option });
    };
    menu.append(el("button", { type: "button", role: "menuitem", onclick }, option.text.text));
  }
  opener.onclick = () => {
    const { left, bottom } = opener.getBoundingClientRect();
    menu.style.left = `${Math.min(left, innerWidth - 216)}px`;
    menu.style.top = `${Math.min(bottom + 4, innerHeight - 36 * options.length - 20)}px`;
  };
  return el("span", {}, opener, menu);
}

function field(element, name) {
  const placeholder = element.placeholder?.text ?? "";
  if (element.type === "plain_text_input") {
    const properties = { name, placeholder, value: element.initial_value ?? "", maxLength: element.max_length ?? 3000 };
    return el(element.multiline ? "textarea" : "input", properties);
  }
  const chosen = element.initial_option?.value;
  const options = element.options.map(({ text, value }) => el("option", { value, selected: value === chosen }, text.text));
  return el("select", { name }, !chosen && el("option", { value: "" }, placeholder), options);
}

function paragraph(node) {
  if (node.type !== "rich_text_list") return el(PARAGRAPHS[node.type], {}, node.elements.map(span));
  const items = node.elements.map((item) => el("li", {}, item.elements.map(span)));
  const list = node.style === "ordered" ? el("ol", { start: (node.offset ?? 0) + 1 }, items) : el("ul", {}, items);
  list.style.marginLeft = `${(node.indent ?? 0) * 22}px`;
  return list;
}

function span(node) {
  if (node.type === "user") return mention("@", node.user_id);
  const content = node.type === "link" ? link(node.url, node.text ?? node.url) : node.text;
  const styles = Object.keys(SPAN_STYLES).filter((style) => node.style?.[style]);
  return styles.reduce((inner, style) => el(SPAN_STYLES[style], {}, inner), content);
}
