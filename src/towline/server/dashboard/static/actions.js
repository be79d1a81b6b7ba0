// Buttons that call the control API, and what came of it.
import { refresh } from "./live.js";

const dialog = document.getElementById("confirm"), notice = document.getElementById("notice");
const underWay = new Set();
let timer;

function tell(text, tone) {
  Object.assign(notice, { textContent: text, className: tone });
  clearTimeout(timer);
  timer = setTimeout(() => (notice.textContent = ""), tone === "bad" ? 20000 : 5000);
}

function isConfirmed(label, subject, effect) {
  dialog.querySelector("h2").textContent = `${label}: ${subject}?`;
  dialog.querySelector("p").textContent = effect;
  dialog.querySelector(".primary").textContent = label;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-post]");
  if (!button) return;
  const { post, body, subject, confirm } = button.dataset, label = button.textContent;
  if (underWay.has(button) || (confirm !== undefined && !(await isConfirmed(label, subject, button.title)))) return;
  underWay.add(button);
  try {
    const reply = await fetch(post, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (reply.ok) tell(`${label}: accepted for ${subject}.`, "good");
    else tell((await reply.json()).error, "bad");
  } catch {
    tell(`Towline did not answer, so “${label}” may not have been done.`, "bad");
  }
  underWay.delete(button);
  refresh();
});
