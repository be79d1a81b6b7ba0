// A ticket's log: its end at first, then each new line.
const MAX_LINES = 2000;
const log = document.getElementById("activity");
let end = null;
let turn = Promise.resolve();

function row(line) {
  const [, stamp, text] = line.match(/^(?:[\d-]{10} ([\d:]{8}) ?)?(.*)$/s);
  const element = document.createElement("div");
  element.className = text.startsWith("== ") ? "step" : text.startsWith("$ ") ? "command" : "";
  element.append(Object.assign(document.createElement("time"), { textContent: stamp ?? "" }), text.replace(/^== /, ""));
  return element;
}

function append(activity) {
  const isAtTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  log.append(...activity.lines.slice(-MAX_LINES).map(row));
  while (log.childElementCount > MAX_LINES) log.firstChild.remove();
  if (isAtTheEnd) log.scrollTop = log.scrollHeight;
  end = activity.end;
}

// Lines that do not begin where ours end mean that some were missed or repeated, so the log is read afresh.
async function take(activity) {
  if (activity?.start === end) return append(activity);
  if (activity?.start > 0 && activity.end <= end) return;
  const reply = await fetch(log.dataset.source);
  if (!reply.ok) return;
  const tail = await reply.json();
  if (tail.end === end) return;
  log.replaceChildren();
  append(tail);
}

// A failed reading is made good by the next line, or on connecting again.
export function follow(activity) {
  if (log) turn = turn.then(() => take(activity)).catch(() => {});
}
