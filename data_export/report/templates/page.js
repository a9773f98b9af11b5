"use strict";
const SEATS_AT_ONCE = 12;
const ANSWER_HEADINGS = ["App", "Round", "Question", "Answer", "Source", "Reason"];
const MESSAGE_HEADINGS = ["App", "Round", "From", "Message", "Kind", "Source"];
const byId = (id) => document.getElementById(id);

// Strings become text nodes, so nothing that a seat wrote is ever read as HTML.
function make(tag, ...children) {
  const element = document.createElement(tag);
  for (const child of children) element.append(child);
  return element;
}

function styled(name, element) {
  element.className = name;
  return element;
}

// Its content is made when it is first opened.
function folded(summary, content) {
  const details = make("details", summary);
  details.addEventListener("toggle", () => content().forEach((part) => details.append(part)), { once: true });
  return details;
}

function showSeats({ texts, seats }) {
  let pattern = null;
  let matches = [];
  let found = seats;
  let shown = 0;
  // Each with the part of a seat's title that it picks by.
  const filters = [[byId("session"), 2], [byId("seat"), 0]];

  const hit = (places) => places.some((place) => matches[place]);
  const requestHit = ([title, messages]) => matches[title] || messages.some(([, parts]) => hit(parts));
  const marked = (tag, text) =>
    make(tag, ...(pattern ? text.split(pattern).map((part, i) => (i % 2 ? make("mark", part) : part)) : [text]));

  function listing(headings, entries) {
    const filled = [...headings.keys()].filter((column) => entries.some((entry) => texts[entry[column]]));
    const head = make("tr", ...filled.map((column) => make("th", headings[column])));
    const rows = entries.map((entry) => make("tr", ...filled.map((column) => marked("td", texts[entry[column]]))));
    const table = make("table", make("thead", head), make("tbody", ...rows));
    return Object.assign(styled("scroll", make("div", table)), { tabIndex: 0 });
  }

  function requestView([title, messages]) {
    return folded(marked("summary", texts[title]), () =>
      messages.flatMap(([role, parts]) => [
        styled("role", make("p", texts[role])),
        styled(texts[role] === "reply" ? "reply" : "", marked("pre", parts.map((place) => texts[place]).join("\n\n"))),
      ]),
    );
  }

  function seatView(seat) {
    const [name, ...rest] = seat.title.map((place) => texts[place]);
    return folded(make("summary", name, ...rest.map((text) => marked("span", text))), () => {
      const everything = !pattern || hit(seat.title);
      const answers = everything ? seat.answers : seat.answers.filter(hit);
      const messages = everything ? seat.messages : seat.messages.filter(hit);
      const requests = everything ? seat.requests : seat.requests.filter(requestHit);
      const heading = (noun) => make("h3", everything ? noun : `${noun} that match`);
      const parts = [
        ...(answers.length ? [heading("Answers"), listing(ANSWER_HEADINGS, answers)] : []),
        ...(messages.length ? [heading("Messages"), listing(MESSAGE_HEADINGS, messages)] : []),
        ...(requests.length ? [heading("Requests"), ...requests.map(requestView)] : []),
      ];
      return parts.length ? parts : [make("p", "This seat has answered nothing.")];
    });
  }

  function showMore() {
    byId("seat-list").append(...found.slice(shown, (shown += SEATS_AT_ONCE)).map(seatView));
    byId("more").hidden = shown >= found.length;
  }

  function search() {
    const words = byId("search").value.trim();
    pattern = words ? new RegExp(`(${words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : null;
    matches = pattern ? texts.map((text) => pattern.test(text)) : [];
    const isChosen = (seat) => filters.every(([select, part]) => ["", texts[seat.title[part]]].includes(select.value));
    const isHit = (seat) => [seat.title, ...seat.answers, ...seat.messages].some(hit) || seat.requests.some(requestHit);
    found = seats.filter((seat) => isChosen(seat) && (!pattern || isHit(seat)));
    byId("hits").textContent = `${found.length} of ${seats.length} seats`;
    byId("seat-list").replaceChildren();
    shown = 0;
    showMore();
  }

  for (const [select, part] of filters) {
    const names = [...new Set(seats.map((seat) => texts[seat.title[part]]))];
    names.sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
    select.append(...names.map((name) => new Option(name, name)));
    select.addEventListener("change", search);
  }
  byId("search").addEventListener("input", search);
  byId("more").addEventListener("click", showMore);
  search();
}

if (byId("seat-data")) showSeats(JSON.parse(byId("seat-data").textContent));

byId("copy").addEventListener("click", async () => {
  // Selected too, for a browser that gives this page no clipboard.
  getSelection().selectAllChildren(byId("methods-text"));
  await navigator.clipboard.writeText(byId("methods-text").textContent);
  byId("copy").textContent = "Copied";
});

const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) target.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1);
});
document.querySelectorAll(".scroll").forEach((box) => overflow.observe(box));

// Paper cannot unfold anything.
let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("section > details:not([open])")];
  closed.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)));
