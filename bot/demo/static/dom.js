// Strings only ever become text nodes, so nothing that anyone typed can become markup.
export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const drawnFrom = new WeakMap();

// Shows one child for each item, and keeps those whose item is unchanged, with their focus and open menus.
export function show(parent, items, draw) {
  const kept = new Map([...parent.children].map((child) => [drawnFrom.get(child), child]));
  const wanted = items.map((item) => {
    const key = JSON.stringify(item);
    const child = kept.get(key) ?? draw(item);
    kept.delete(key);
    drawnFrom.set(child, key);
    return child;
  });
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at]));
}
