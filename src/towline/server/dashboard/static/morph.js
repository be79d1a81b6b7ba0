// Makes one element like another by changing only what differs, so that focus, selection and scrolling stay.
// An element with an id is never reused for another, so a button under the pointer cannot become another ticket's.
// One with `data-keep` is left alone for as long as that value is the same.

const isSame = (old, fresh) =>
  old?.nodeName === fresh.nodeName && old.id === fresh.id && old.dataset?.keep === fresh.dataset?.keep;

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.dataset.keep) return;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const unused = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((each) => isSame(each, child));
    return [at < 0 ? null : unused.splice(at, 1)[0], child];
  });
  unused.forEach((child) => child.remove());
  // Elements are put in place before the text between them, because moving one takes its focus and scrolling away.
  for (const [kept, child] of pairs) if (kept) morph(kept, child);
  const wanted = pairs.map(([kept, child]) => kept ?? child);
  wanted.filter((node) => node.nodeType === Node.ELEMENT_NODE).forEach((element, at) => {
    if (old.children[at] !== element) old.insertBefore(element, old.children[at] ?? null);
  });
  wanted.reduceRight((next, node) => {
    if (node.nodeType !== Node.ELEMENT_NODE && (node.parentNode !== old || node.nextSibling !== next)) old.insertBefore(node, next);
    return node;
  }, null);
}
