// Keeps the page current. An event only says that something changed; the server renders the page again.
import { follow } from "./activity.js";
import { morph } from "./morph.js";

const REST_MS = 400, RETRY_MS = 2000, SILENCE_MS = 15000, CALM_MS = 60000;
const { key, calm } = document.body.dataset;
const link = document.getElementById("link"), lost = document.getElementById("lost");
let events, timer, isBusy, isWanted;
let shownAt = Date.now();

function showLink(trouble) {
  link.className = `state ${trouble ? "bad" : "good"}`;
  link.textContent = trouble ? "not connected" : "live";
  document.body.classList.toggle("is-lost", Boolean(trouble));
  lost.hidden = !trouble;
  const text = trouble ? `${trouble} This page is from ${new Date(shownAt).toLocaleTimeString()}.` : "";
  if (lost.textContent !== text) lost.textContent = text;
}

async function loadParts() {
  for (const part of document.querySelectorAll("[data-part]:not([data-loaded])")) {
    const reply = await fetch(part.dataset.part);
    if (!reply.ok) continue;
    part.innerHTML = await reply.text();
    part.dataset.loaded = "";
  }
}

async function render() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(SILENCE_MS) });
  if (reply.status === 401) return showLink("You are signed out. Run “towline web” to sign in again.");
  if (reply.status >= 500) return showLink("Towline cannot read its store.");
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const focused = document.activeElement;
  morph(document.querySelector("main"), page.querySelector("main"));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = page.title;
  shownAt = Date.now();
  if (events.readyState === EventSource.OPEN) showLink(null);
  await loadParts();
}

// However many events come, one rendering is under way at a time, with a rest after it.
export async function refresh() {
  isWanted = true;
  if (isBusy) return;
  isBusy = true;
  while (isWanted) {
    isWanted = false;
    await render().catch(lose);
    await new Promise((done) => setTimeout(done, REST_MS));
  }
  isBusy = false;
}

function hangUp() {
  events?.close();
  clearTimeout(timer);
}

async function lose() {
  hangUp();
  timer = setTimeout(connect, RETRY_MS);
  if (lost.hidden) showLink("The connection to Towline is lost; trying again.");
  // An event stream does not tell why it failed.
  const reply = await fetch("/static/icon.svg").catch(() => null);
  if (reply?.status === 401) showLink("You are signed out. Run “towline web” to sign in again.");
}

function expectNews() {
  clearTimeout(timer);
  timer = setTimeout(lose, SILENCE_MS);
}

// A browser allows six connections to one address, so a tab that nobody sees gives its own up.
function connect() {
  hangUp();
  if (document.hidden) return;
  events = new EventSource(`/api/events${key ? `?key=${encodeURIComponent(key)}` : ""}`);
  events.onerror = lose;
  const onChange = () => (calm === undefined || !lost.hidden || Date.now() - shownAt > CALM_MS) && refresh();
  const handlers = {
    hello: () => (lost.hidden && showLink(null), follow(), onChange()),
    ticket: onChange,
    pulse: onChange,
    activity: follow,
  };
  for (const [name, handle] of Object.entries(handlers)) {
    events.addEventListener(name, ({ data }) => (expectNews(), handle(JSON.parse(data))));
  }
  expectNews();
}

document.addEventListener("visibilitychange", connect);
connect();
