import { command } from "./api.js";
import { askBudget } from "./dialogs.js";
import { byId, fill, list, show, slot, whileBusy } from "./dom.js";

const SOURCE_TONES = { model: "info", repaired: "warn", fallback: "bad", failed: "bad" };
const ACTIONS = { "use-fallbacks": "Use fallbacks now", "retry-models": "Try the model again", budget: "Set budget" };

const dollars = (usd) => (usd > 0 && usd < 0.005 ? "under $0.01" : `$${usd.toFixed(2)}`);
const figure = (number, tone = "") => [number.toLocaleString("en"), number ? tone : ""];

export function showBots(bots, alerts, severalSessions) {
  fill(byId("bots"), {
    health: health(bots, alerts),
    pause: bots.paused ? ["Resume bots", "primary"] : "Pause bots",
    calls: figure(bots.calls),
    in_flight: figure(bots.in_flight),
    errors: figure(bots.errors, "warn"),
    fallbacks: figure(bots.fallbacks, "bad"),
    last_error: alerts.length > 0 && bots.last_error && `Latest error: ${bots.last_error}`,
    spend: spend(bots),
    held: bots.held_usd >= 0.005 && `${dollars(bots.held_usd)} more is held back from the budget: the most that requests without a reply can have cost.`,
    budget: bots.budget_usd ? `Budget ${dollars(bots.budget_usd)}` : "No budget",
  });
  show(byId("paused"), bots.paused);
  show(byId("budget-used"), bots.budget_usd);
  byId("budget-used").value = bots.budget_usd ? (bots.cost_usd + bots.held_usd) / bots.budget_usd : 0;
  showEvents(bots.events, severalSessions);
}

function spend(bots) {
  if (!bots.uses_models) return "none";
  if (bots.spend_known) return dollars(bots.cost_usd);
  return bots.cost_usd >= 0.005 ? `unknown, at least ${dollars(bots.cost_usd)}` : "unknown";
}

function health(bots, alerts) {
  if (alerts.length) return ["Need attention", alerts.some(({ tone }) => tone === "bad") ? "bad" : "warn"];
  if (bots.paused) return ["Paused", "warn"];
  return bots.playing ? [`${bots.playing} playing`, "good"] : "None playing";
}

export function showAlerts(alerts, bots) {
  const items = alerts.map((alert) => ({ ...alert, budget: bots.budget_usd }));
  list(byId("problems"), "problem", items, ({ key }) => key, (element, { title, text, action, tone }, isNew) => {
    element.dataset.tone = tone;
    fill(element, { title, text, action: ACTIONS[action] });
    if (!isNew) return;
    const button = slot(element, "action");
    button.addEventListener("click", () => {
      const { action, budget } = element.item;
      whileBusy(button, () => (action === "budget" ? askBudget(budget) : command(action)));
    });
  });
}

function showEvents(events, severalSessions) {
  const feed = byId("events");
  const selection = getSelection();
  if (!selection.isCollapsed && feed.contains(selection.anchorNode)) return; // somebody is copying a reason
  show(byId("no-events"), !events.length);
  show(feed, events.length);
  list(feed, "event", events, (event) => `${event.at} ${event.seat} ${event.source}`, (entry, event) => {
    fill(entry, {
      seat: `Seat ${event.seat}`,
      page: event.page,
      source: [event.source, SOURCE_TONES[event.source]],
      time: new Date(event.at * 1000).toLocaleTimeString("en-GB"),
      answer: event.answer,
      reason: event.reason,
      session: severalSessions ? event.session : "",
    });
  });
}
