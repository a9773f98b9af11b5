// What on the page answers to a pointer or a key.
(() => {
  const seat = window.__seat;
  const KINDS = {
    click: "click", dblclick: "click", mouseup: "click", pointerup: "click", mousedown: "press", pointerdown: "press",
    mousemove: "move", pointermove: "move", drop: "drop", keydown: "key", keyup: "key", keypress: "key",
    input: "typing", change: "typing",
  };
  const CONTROLS = "input, select, textarea, option, label";
  const BUTTONS = `button, input:is([type=button], [type=submit], [type=image], [type=reset]), [role=button], [role=tab],
    a:is([href^="#"], [href^="javascript:"], [href=""]), [data-bs-toggle]:not([data-bs-toggle=tooltip])`;
  const DRAGGED = "[draggable=true], .ui-draggable, .ui-sortable > *, .ui-slider-handle, .noUi-handle";
  const heard = new WeakMap();

  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, handler, options) {
    const target = this ?? window;
    if (KINDS[type] && handler && seat.calledByApp()) heard.set(target, [...(heard.get(target) ?? []), [type, handler]]);
    return listen.call(target, type, handler, options);
  };

  const jQueryHandlers = (target) => Object.values(window.jQuery?._data?.(target, "events") ?? {}).flat();

  function handlers(target, kind) {
    const ofJQuery = jQueryHandlers(target);
    const added = (heard.get(target) ?? []).filter(([type]) => KINDS[type] === kind).flatMap(([type, handler]) => {
      if (!/\.event\.dispatch/.test(handler)) return [handler];
      return ofJQuery.filter((it) => it.type === type && !it.selector).map((it) => it.handler);
    });
    const set = Object.keys(KINDS).filter((type) => KINDS[type] === kind).map((type) => target[`on${type}`]);
    return [...added, ...set.filter(Boolean)];
  }
  const hears = (target, kind) => handlers(target, kind).length > 0;
  const followsKeys = (box) => handlers(box, "key").some((handler) => !/["'`]Enter["'`]|== ?13\b/.test(handler));
  // Such as F5 or Enter: it calls nothing else and sets nothing.
  const onlyBlocks = (handler) => !/[^=!<>]=[^=>]|\+\+|--|[\w$\])]\s*\(|\[native code/.test(
    String(handler).replace(/\bfunction\s*[\w$]*|\b(if|return|preventDefault|stopPropagation|alert)\b/g, ";"));
  const isSortable = (element) => Object.keys(element ?? {}).some((key) => /^Sortable\d/.test(key) && element[key]);

  // The elements that a handler further up serves.
  function delegated(elements) {
    const found = new Set();
    for (const parent of [document, ...elements]) {
      for (const { type, selector } of jQueryHandlers(parent)) {
        if (selector && KINDS[type] === "click") jQuery(parent).find(selector).each((_, child) => { found.add(child); });
      }
      for (const code of handlers(parent, "click").map(String).filter((code) => /\btarget\b/.test(code))) {
        const named = [...code.matchAll(/(closest|matches|classList\.contains)\(\s*(["'`])(.+?)\2/g)];
        const selectors = named.map(([, test, , text]) => (test.startsWith("class") ? `.${text}` : text));
        if (!selectors.length && parent.matches?.("table, tbody, tr, ul, ol")) selectors.push("td, li");
        for (const selector of selectors.filter((text) => CSS.supports(`selector(:is(${text}))`))) {
          for (const child of parent.querySelectorAll(`:is(${selector})`)) found.add(child);
        }
      }
    }
    return found;
  }

  seat.handles = () => {
    const elements = [document.body, ...document.body.querySelectorAll("*")];
    const wholePage = [window, document, document.documentElement, document.body];
    const served = delegated(elements);
    const anybodyHears = (kind, targets) => targets.some((target) => hears(target, kind));
    return {
      keys: wholePage.flatMap((target) => handlers(target, "key")).some((handler) => !onlyBlocks(handler)),
      anywhere: anybodyHears("click", wholePage),
      typing: anybodyHears("typing", [document, ...elements]) || elements.some((it) => !it.closest(".otree-chat") && it.matches("input, textarea") && followsKeys(it)),
      isButton: (element) => element.matches(BUTTONS) && !element.matches("label"),
      isClickable(element, style) {
        if (element.matches(`${CONTROLS}, body, form, summary`) || element.closest("label")) return false;
        const points = style.cursor === "pointer" && getComputedStyle(element.parentElement ?? document.body).cursor !== "pointer";
        const isListening = served.has(element) || hears(element, "click") || hears(element, "press");
        return !isSortable(element) && (isListening || (points && !element.matches("a[href]")));
      },
      isDragged(element, style) {
        if (element.matches(`${CONTROLS}, body, form`) || isSortable(element)) return false;
        if (element.matches(DRAGGED) || isSortable(element.parentElement)) return true;
        if (style.touchAction === "none" && style.position === "absolute") return true; // as interact.js asks for
        const isHeld = /grab|move|resize/.test(style.cursor) && !/grab|move|resize/.test(getComputedStyle(element.parentElement ?? document.body).cursor);
        return isHeld || (hears(element, "press") && !element.matches(BUTTONS));
      },
      takesDrops: (element) => hears(element, "drop") || isSortable(element) || element.matches(".ui-droppable"),
      isDrawnOn: (element) => hears(element, "press") && anybodyHears("move", [element, ...wholePage]),
    };
  };
})();
