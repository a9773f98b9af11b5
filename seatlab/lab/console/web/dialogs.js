import { command, read } from "./api.js";
import { byId, count, fill, list, seatList, seatName, toast, whileBusy } from "./dom.js";

const RESULTS = { ok: ["OK", "good"], warning: ["Warning", "warn"], failed: ["Failed", "bad"], running: "Checking" };
const CHECKING = [{ name: "", result: "running", detail: "An embedded model may first have to be downloaded." }];
const ESTIMATING = { name: "Cost", result: "running", detail: "A rehearsal without any model counts the requests." };

for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}

// Enter in a field would submit the form, which moves the seat.
for (const field of document.querySelectorAll("input[readonly]")) {
  field.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
}

/** Shows the dialog. `submit` does its work, and any error stays in the dialog. */
function open(dialog, values, submit) {
  const form = dialog.querySelector("form");
  form.onsubmit = (event) => {
    event.preventDefault();
    const button = form.querySelector("footer :last-child");
    if (button.hidden) return;
    fill(dialog, { error: "" });
    whileBusy(button, submit, (error) => (dialog.open ? fill(dialog, { error }) : toast(error, "bad")));
  };
  fill(dialog, { error: "", ...values });
  dialog.showModal();
}

function showChecks(dialog, checks) {
  list(dialog.querySelector(".checks"), "check", checks, (check) => check.name + check.detail, (entry, check) => {
    fill(entry, { ...check, result: RESULTS[check.result] });
  });
}

async function check(dialog, name, body) {
  showChecks(dialog, CHECKING);
  try {
    return await command(name, body);
  } finally {
    showChecks(dialog, []);
  }
}

export function runPreflight() {
  const dialog = byId("preflight-dialog");
  open(dialog, {}, async () => showChecks(dialog, (await check(dialog, "preflight")).checks));
  dialog.querySelector("form").requestSubmit();
}

function offerStudies(studies) {
  const select = byId("study");
  const before = select.value;
  select.replaceChildren();
  const groups = {
    "Your files": (study) => !study.preset,
    "Presets with people": (study) => study.preset && study.for_people,
    "Presets of bots alone": (study) => study.preset && !study.for_people,
  };
  select.append(new Option("Choose a study", ""));
  for (const [label, belongs] of Object.entries(groups)) {
    const group = Object.assign(document.createElement("optgroup"), { label });
    group.append(...studies.filter(belongs).map(({ name }) => new Option(name, name, false, name === before)));
    if (group.children.length) select.append(group);
  }
}

export async function startStudy() {
  const dialog = byId("start-dialog");
  const studies = await read("studies");
  const chosen = () => JSON.stringify({ study: byId("study").value, model: byId("model").value });
  let passed; // the choice that has passed its check

  function reset() {
    passed = null;
    const about = studies.find((study) => study.name === byId("study").value)?.about;
    const none = "There is no study file in the server's working folder or its studies folder.";
    fill(dialog, { about: studies.length ? about : none, size: "", error: "", go: "Check" });
    showChecks(dialog, []);
  }

  async function checkChoice() {
    const choice = chosen();
    reset();
    const { sessions, people, bots, again, checks } = await check(dialog, "check-study", JSON.parse(choice));
    if (choice !== chosen()) return;
    const what = count(sessions, again ? "further session" : "session");
    const isFit = checks.every(({ result }) => result !== "failed");
    fill(dialog, { size: `${what}, with ${count(people, "person", "people")} and ${count(bots, "bot")} in all.` });
    if (isFit) {
      showChecks(dialog, [...checks, ESTIMATING]);
      checks.push(await command("estimate", JSON.parse(choice)));
      if (choice !== chosen()) return;
    }
    passed = isFit && choice;
    showChecks(dialog, checks);
    fill(dialog, { go: passed ? `Open ${what}` : "Check again" });
  }

  async function openChoice() {
    const { opened } = await command("open-study", JSON.parse(passed));
    dialog.close();
    toast(`Opened ${opened.length === 1 ? opened[0] : count(opened.length, "session")}.`);
  }

  offerStudies(studies);
  reset();
  dialog.oninput = reset;
  open(dialog, {}, () => (passed === chosen() ? openChoice() : checkChoice()));
}

async function showLink({ title, qr, link, address, label, label_hint, holder = "", move }) {
  const dialog = byId("link-dialog");
  dialog.querySelector("img").src = (await read(qr)).image;
  byId("link").value = link;
  byId("start-page").value = `${address}/?participant_label=${encodeURIComponent(label)}`;
  open(dialog, { title, has_start_page: Boolean(label), label_hint, holder, move: Boolean(move) }, async () => {
    await move();
    dialog.close();
  });
  byId("link").select();
}

export function showRoom(address) {
  const label_hint = "Give each computer a label of its own in place of PC01. It then takes its seat by itself, and the label appears here and in the payment file.";
  return showLink({ title: "Address for the room", qr: "qr", link: address, address, label: "PC01", label_hint });
}

export function showSeatLink(seat, address) {
  async function move() {
    await command("move-seat", { id: seat.id });
    toast(`Seat ${seat.number} goes to the next browser that opens its link, card or label.`);
  }
  const holders = {
    link: "It was opened by this link, which works on any computer.",
    moving: "It goes to the next browser that opens its link, card or label.",
  };
  return showLink({
    title: `Link of ${seatName(seat)}`,
    qr: `qr?id=${seat.id}`,
    link: seat.link,
    address,
    label: seat.label,
    label_hint: "The first browser that uses the label keeps it.",
    holder: seat.way ? holders[seat.way] ?? "A browser holds this seat, and no other can open it until you move it." : "",
    move: seat.way && seat.way !== "moving" && move,
  });
}

export function confirmTakeover(session, seats) {
  const dialog = byId("takeover-dialog");
  const [first] = seats;
  const several = seats.length > 1;
  const which = several ? seatList(seats.map((seat) => seat.number), Infinity) : seatName(first);
  const pay = `${first.takeover.amount} ${session.currency}`.trim();
  const terms = first.takeover.why === "absent"
    ? `Nobody has come to ${which}. The payment file will list ${several ? "each" : "it"} as absent, with ${pay}.`
    : `The person will be paid ${pay}: the show-up fee and what they have earned so far. `
      + "If this round is settled without a decision by the bot, their gain from it is added.";
  const values = {
    title: several ? `Hand ${seats.length} absent seats to bots?` : `Hand ${which} to a bot?`,
    terms,
    effect: `From the current page on, ${session.replacement} plays in ${session.name}, and the data mark its decisions. `
      + `${several ? "No person can play them afterwards" : "No person can play it afterwards"}. This cannot be undone.`,
  };
  open(dialog, values, async () => {
    await command("take-over", { seats: Object.fromEntries(seats.map((seat) => [seat.id, seat.takeover])) });
    dialog.close();
    toast(several ? `Bots now play ${seats.length} more seats.` : `A bot now plays ${which}.`);
  });
}

export function confirmClosing(session) {
  const dialog = byId("close-dialog");
  const form = dialog.querySelector("form");
  const came = `${count(session.came, "person has", "people have")} come.`;
  form.reset();
  open(dialog, { title: `Close session ${session.id}, ${session.name}?`, choice: session.came > 0, came }, async () => {
    await command("close", { id: session.id, why: session.came ? form.why.value : "mistake", came: session.came });
    dialog.close();
  });
}

export function confirmFreeing(session) {
  const dialog = byId("free-dialog");
  open(dialog, {}, async () => {
    await command("free-computers", { id: session.id });
    dialog.close();
  });
}

export function askBudget(usd) {
  const dialog = byId("budget-dialog");
  byId("usd").value = usd ?? "";
  open(dialog, {}, async () => {
    await command("budget", { usd: byId("usd").value ? byId("usd").valueAsNumber : null });
    dialog.close();
  });
}
