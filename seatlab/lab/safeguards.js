// For people, on any app's page: a double click leaves one page only, and a reload keeps what was entered.
(() => {
  const DOUBLE_CLICK_MS = 500;
  const here = location.pathname;
  const recall = (key) => JSON.parse(sessionStorage.getItem(`seatlab-${key}`));
  const remember = (key, value) => sessionStorage.setItem(`seatlab-${key}`, JSON.stringify(value));

  // The browser counts clicks across pages, so a second click whose first we never saw was meant for the last page.
  let sawFirstClick = false;
  addEventListener("click", (event) => {
    if (event.detail > 1 && !sawFirstClick) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (event.detail) {
      sawFirstClick = true;
      remember("click", { at: Date.now(), x: event.clientX, y: event.clientY });
    }
  }, true);
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  }, true);

  // Not every touch screen counts, so the spot of the last click is also covered for a moment.
  const click = recall("click");
  const sinceClick = click ? Date.now() - click.at : Infinity;
  if (sinceClick >= 0 && sinceClick < DOUBLE_CLICK_MS) {
    const cover = document.createElement("div");
    cover.style.cssText = `position: fixed; z-index: 9999; width: 40px; height: 40px; left: ${click.x - 20}px; top: ${click.y - 20}px`;
    document.body.append(cover);
    setTimeout(() => cover.remove(), DOUBLE_CLICK_MS - sinceClick);
  }

  // Bootstrap's smooth scrolling would close the browser's message about a missing answer.
  addEventListener("invalid", () => { document.documentElement.style.scrollBehavior = "auto"; }, true);

  const isTicked = (input) => ["radio", "checkbox"].includes(input.type);
  const keyOf = (input) => (input.type === "checkbox" ? `${input.name}=${input.value}` : input.name);
  const isKept = (input) => input.name && input.form?.getAttribute("id") === "form"
    && input.matches("input, select:not([multiple]), textarea")
    && !["hidden", "password", "file", "submit", "button"].includes(input.type);

  function restore(input, value) {
    const wanted = input.type === "radio" ? input.value === value : value;
    const property = isTicked(input) ? "checked" : "value";
    if (input[property] === wanted || (input.type === "radio" && !wanted)) return;
    input[property] = wanted;
    // The app's scripts must follow, as for a slider's read-out.
    for (const type of ["input", "change"]) input.dispatchEvent(new Event(type, { bubbles: true }));
  }

  addEventListener("load", () => {
    // A live page's state is the server's, and its scripts would send a restored entry again.
    if (document.querySelector("#otree-live, script[src*='preserve_unsubmitted_inputs']")) return;
    // After a refusal, the app decides what stands in the form.
    if (document.querySelector(".otree-form-errors")) return;
    for (const input of document.getElementById("form")?.elements ?? []) {
      if (isKept(input) && keyOf(input) in draft.entries) restore(input, draft.entries[keyOf(input)]);
    }
  });

  const earlier = recall("draft");
  const draft = earlier?.page === here ? earlier : { page: here, entries: {} };
  remember("draft", draft);
  for (const type of ["input", "change"]) {
    addEventListener(type, ({ target }) => {
      if (!isKept(target)) return;
      draft.entries[keyOf(target)] = target.type === "checkbox" ? target.checked : target.value;
      remember("draft", draft);
    }, true);
  }
})();
