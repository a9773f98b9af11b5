"use strict";
const SEATS_AT_ONCE = 12;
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

  const hit = (places) => places.some((place) => matches[place]);
  const requestHit = ([title, messages]) => matches[title] || messages.some(([, parts]) => hit(parts));
  const marked = (tag, text) =>
    make(tag, ...(pattern ? text.split(pattern).map((part, i) => (i % 2 ? make("mark", part) : part)) : [text]));

  function answerTable(answers) {
    const head = make("tr", ...["App", "Round", "Field", "Answer", "Source", "Reason"].map((name) => make("th", name)));
    const rows = answers.map((answer) => make("tr", ...answer.map((place) => marked("td", texts[place]))));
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
      const requests = everything ? seat.requests : seat.requests.filter(requestHit);
      const heading = (noun) => make("h3", everything ? noun : `${noun} that match`);
      const parts = [
        ...(answers.length ? [heading("Answers"), answerTable(answers)] : []),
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
    found = seats.filter((seat) => !pattern || hit(seat.title) || seat.answers.some(hit) || seat.requests.some(requestHit));
    byId("hits").textContent = `${found.length} of ${seats.length} seats`;
    byId("seat-list").replaceChildren();
    shown = 0;
    showMore();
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
