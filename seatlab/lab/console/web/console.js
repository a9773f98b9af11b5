import { command, LoggedOut, read, request } from "./api.js";
import { showAlerts, showBots } from "./bots.js";
import { askBudget, runPreflight, showRoom, startStudy } from "./dialogs.js";
import { byId, fill, list, setText, show, whileBusy } from "./dom.js";
import { isOver, showSessions, unfolded } from "./sessions.js";

const POLL_EVERY = 1000;
const GIVE_UP_AFTER = 15000;

let state;
let timer;
let latestPoll = 0;

function render() {
  setText(byId("address"), state.address);
  show(byId("loopback"), /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])[:/]/.test(state.address));
  list(byId("warnings"), "warning", state.warnings, (text) => text, (alert, text) => fill(alert, { text }));
  showSessions(state);
  showAlerts(state.alerts, state.bots);
  // The prominent button is the next step.
  const inPlay = state.sessions.some((session) => !isOver(session));
  const toPay = !inPlay && state.sessions.some((session) => session.came && session.closed !== "mistake");
  byId("payments").classList.toggle("primary", toPay);
  byId("start").classList.toggle("primary", !inPlay && !toPay);
  showBots(state.bots, state.alerts, state.sessions.length > 1);
}

function showConnection(error) {
  document.body.classList.toggle("stale", Boolean(error));
  setText(byId("pulse"), error ? "Not connected" : "Live");
  show(byId("logged-out"), error instanceof LoggedOut);
  show(byId("offline"), error && !(error instanceof LoggedOut));
}

async function poll() {
  clearTimeout(timer);
  if (document.hidden) return; // nobody is looking, and participants need the server
  const number = ++latestPoll;
  const query = new URLSearchParams(unfolded().map((id) => ["id", id]));
  const result = await read(`state?${query}`, { signal: AbortSignal.timeout(GIVE_UP_AFTER) }).catch((error) => error);
  if (number !== latestPoll) return;
  timer = setTimeout(poll, POLL_EVERY);
  showConnection(result instanceof Error && result);
  if (result instanceof Error) return;
  state = result;
  render();
}

async function download(name) {
  const href = URL.createObjectURL(await (await request(name)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function onClick(button, work) {
  button.addEventListener("click", () => whileBusy(button, work));
}

onClick(byId("start"), startStudy);
onClick(byId("run-preflight"), runPreflight);
onClick(byId("show-room"), () => showRoom(state.address));
onClick(byId("change-budget"), () => askBudget(state.bots.budget_usd));
onClick(byId("pause"), () => command("pause", { paused: !state.bots.paused }));
for (const button of document.querySelectorAll("[data-download]")) {
  onClick(button, () => download(button.dataset.download));
}
addEventListener("refresh", poll);
document.addEventListener("visibilitychange", poll);
poll();
