import { command, refresh } from "./api.js";
import { confirmClosing, confirmFreeing, confirmTakeover, showSeatLink } from "./dialogs.js";
import { byId, count, fill, list, seatList, seatName, show, slot, toast, whileBusy } from "./dom.js";

const MOST_UNFOLDED_AT_FIRST = 5;
const MOST_NAMED = 3;
const LONG_IDLE = 60; // seconds
const KINDS = { human: "Person", llm: "Model", scripted: "Scripted" };
const REPLACED = { dropout: "Dropped out", absent: "Absent", declined: "Declined" };

const cards = () => [...byId("sessions").children];

/** Only these sessions' seats are polled. */
export const unfolded = () => cards().filter((card) => card.open).map((card) => card.item.id);

const isHalted = (session) => Boolean(session.frozen || session.closed);
export const isOver = (session) => session.finished || isHalted(session);
const isSlow = (seat) => seat.holds_up > 0 && (seat.idle >= LONG_IDLE || seat.state === "absent");
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");

export function showSessions(state) {
  const { sessions } = state;
  show(byId("empty"), !sessions.length);
  // A card never moves under the pointer: the newest is on top, and stays where it is when it ends.
  list(byId("sessions"), "session", [...sessions].reverse(), (session) => session.code, (card, session, isNew) => {
    if (isNew) setUp(card, session, sessions.length);
    showSummary(card, session);
    if (session.seats) showSeats(card, session, state);
  });
}

function setUp(card, session, sessionCount) {
  const playingAndUnfolded = cards().filter((other) => other.open && !isOver(other.item)).length;
  const needsWatching = session.people > 0 && !isOver(session) && playingAndUnfolded < MOST_UNFOLDED_AT_FIRST;
  card.addEventListener("toggle", refresh);
  card.open = needsWatching || sessionCount === 1;
  slot(card, "sheet").href = `/console/sheet?id=${session.id}`;
  slot(card, "receipts").href = `/console/receipts?id=${session.id}`;
  slot(card, "close").addEventListener("click", () => confirmClosing(card.item));
  slot(card, "free").addEventListener("click", () => confirmFreeing(card.item));
  slot(card, "monitor").href = `/SessionMonitor/${session.code}`;
  slot(card, "mixed").addEventListener("change", (event) => card.classList.toggle("people-only", !event.target.checked));
  slot(card, "absent").addEventListener("click", () => {
    confirmTakeover(card.item, card.item.seats.filter((seat) => seat.takeover?.why === "absent"));
  });
}

function showSummary(card, session) {
  const { people, came, bots, absent, replaced } = session;
  const seats = session.seats ?? [];
  const isDone = (seat) => seat.kind !== "human" || seat.state === "finished";
  fill(card, {
    number: `Session ${session.id}`,
    name: session.name,
    status: sessionStatus(session),
    counts: joined(
      people && `${count(came, "person", "people")} came`,
      absent && !isOver(session) && count(absent, "seat free", "seats free"),
      bots + replaced && count(bots + replaced, "bot"),
    ),
    receipts: seats.some((seat) => seat.payable),
    free: seats.some((seat) => seat.way) && (isHalted(session) || seats.every(isDone)),
    close: !session.finished && !session.closed,
    frozen: session.frozen && `This session cannot go on, because ${session.frozen}. Its data and payments still export.`,
    mixed: people > 0 && bots + replaced > 0,
    sheet: people > replaced && !isOver(session),
    absent: session.seats && absent && !isOver(session) ? `Hand ${count(absent, "absent seat")} to bots` : "",
    pay: session.currency ? `Pay (${session.currency})` : "Pay",
  });
  card.querySelector("progress").value = session.progress;
}

function sessionStatus(session) {
  if (session.finished) return ["Finished", "good"];
  if (session.closed) return session.closed === "mistake" ? "Closed as a mistake" : "Closed early";
  if (session.frozen) return ["Cannot go on", "bad"];
  return session.absent ? ["Waiting for people", "warn"] : ["Playing", "info"];
}

function showSeats(card, session, state) {
  fill(card, { holding: isOver(session) ? paidText(session) : holdingText(session.seats) });
  list(card.querySelector("tbody"), "seat", session.seats, (seat) => seat.id, (row, seat, isNew) => {
    if (isNew) setUpRow(card, row, state.address);
    const { place } = seat;
    const box = row.querySelector("input");
    if (!box.ariaBusy) box.checked = seat.paid !== null;
    row.classList.toggle("bot", seat.payment === null || seat.replaced_why === "absent");
    row.dataset.tone = isSlow(seat) && !isHalted(session) ? "warn" : "";
    fill(row, {
      number: seat.number,
      kind: [KINDS[seat.kind], seat.kind],
      label: seat.label,
      agent: seat.kind === "human" ? "" : joined(REPLACED[seat.replaced_why], seat.agent.replace(/^\w+:/, "")),
      page: place?.page,
      app: place?.app,
      round: place && `${place.round} of ${place.rounds}`,
      idle: place && !isHalted(session) ? clock(seat.idle) : "",
      left: seat.left === null || isHalted(session) ? "" : `${clock(seat.left)} left`,
      state: seatStatus(seat, session, state),
      missed: joined(seat.timeouts && count(seat.timeouts, "timeout"), seat.fallbacks && count(seat.fallbacks, "fallback")),
      payment: seat.payment,
      owed: seat.paid !== null && seat.paid !== seat.payment && [`${seat.paid} paid`, "bad"],
      payable: seat.payable,
      link: Boolean(seat.link),
      takeover: Boolean(seat.takeover),
    });
  });
}

function setUpRow(card, row, address) {
  const link = slot(row, "link");
  const takeover = slot(row, "takeover");
  const box = row.querySelector("input");
  box.ariaLabel = `Paid seat ${row.item.number}`;
  box.addEventListener("change", () => markPaid(box, row.item));
  link.ariaLabel = `Link of seat ${row.item.number}`;
  link.addEventListener("click", () => whileBusy(link, () => showSeatLink(row.item, address)));
  takeover.ariaLabel = `Hand over seat ${row.item.number}`;
  takeover.addEventListener("click", () => confirmTakeover(card.item, [row.item]));
}

async function markPaid(box, seat) {
  box.ariaBusy = "true";
  await command("paid", { id: seat.id, amount: box.checked ? seat.payment : null }).catch((error) => toast(error.message, "bad"));
  box.ariaBusy = null;
}

function paidText({ seats, currency }) {
  const owed = seats.filter((seat) => seat.payable);
  if (!owed.length) return false;
  const paid = owed.filter((seat) => seat.paid === seat.payment);
  const decimals = owed[0].payment.split(".")[1]?.length ?? 0;
  const left = owed.reduce((sum, seat) => sum + Number(seat.payment) - Number(seat.paid), 0).toFixed(decimals);
  if (paid.length === owed.length) return ["Everybody is paid.", "good"];
  return `${paid.length} of ${count(owed.length, "person", "people")} paid. Still to pay: ${`${left} ${currency}`.trim()}.`;
}

function seatStatus(seat, session, { bots: { paused }, alerts }) {
  const holding = seat.holds_up ? `holds up ${seat.holds_up}` : "";
  if (seat.state === "finished") return ["Finished", "good"];
  if (session.closed) return seat.state === "absent" ? "Not taken" : "Closed";
  if (seat.way === "moving") return ["Being moved", "warn"];
  if (session.frozen) return ["Stopped", "bad"];
  if (seat.stuck) return [joined("Stuck", holding), "bad"];
  if (seat.state === "absent") return [joined("Not here", holding), "warn"];
  const awaitsModel = alerts.some(({ key, action }) => key === seat.agent && action === "use-fallbacks");
  if (seat.state === "playing" && awaitsModel) return [joined("Waits for the model", holding), "bad"];
  if (seat.state === "playing") return [joined(paused && seat.kind !== "human" ? "Paused" : "Playing", holding), isSlow(seat) ? "warn" : "info"];
  if (seat.waits_for.length) return `Waits for ${seatList(seat.waits_for, MOST_NAMED)}`;
  return seat.place.awaits === "arrivals" ? "Waits to be grouped" : "Moving on";
}

function holdingText(seats) {
  const waiting = seats.filter((seat) => seat.waits_for.length).length;
  if (!waiting) return "Nobody is held up.";
  const delay = (seat) => seat.idle ?? Number.MAX_SAFE_INTEGER;
  const slow = seats.filter((seat) => seat.holds_up).sort((a, b) => delay(b) - delay(a));
  const named = slow.slice(0, MOST_NAMED).map((seat) => `${seatName(seat)}, ${seat.place ? clock(seat.idle) : "not here"}`);
  const text = `${count(waiting, "seat waits", "seats wait")} for ${count(slow.length, "other")}. Longest: ${named.join("; ")}.`;
  return [text, slow.some(isSlow) ? "warn" : ""];
}
