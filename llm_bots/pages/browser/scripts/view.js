// The page as it stands, written as plain HTML for the reader, with a list of what can be done on it.
(() => {
  const seat = window.__seat;
  const NEVER = "script, style, template, noscript, datalist, link, .debug-info, .powered-by-otree, .otree-timer, .otree-btn-back";
  const FIELDS = "select, textarea, input:not([type=hidden], [type=button], [type=submit], [type=image], [type=reset])";
  const SHUT = "details:not([open]), :is(.modal, .collapse, .offcanvas):not(.show), :is(.tab-pane, .carousel-item):not(.active)";
  const PANEL_BUTTONS = "[data-bs-toggle], [data-bs-dismiss], [data-bs-slide], [data-bs-slide-to]";
  const KEPT = /^(id|for|type|role|alt|title|label|min|max|step|required|readonly|maxlength|inputmode|placeholder|colspan|rowspan|start|aria-label|aria-labelledby|data-instructions|data-decorative)$/;
  const KEPT_CLASSES = /^(_formfield|asteriskField|form-(check|check-input|select|text|control-errors)|input-group(-text)?|otree-form-errors)$/;
  const SELECTED = ".active, .selected, .chosen, [aria-pressed=true], [aria-selected=true]";
  const { escape } = seat;
  const words = (element) => (element?.innerText ?? element?.textContent ?? "").replace(/\s+/g, " ").trim();

  function panelsOpenedBy(opener) {
    const target = opener.dataset.bsTarget || opener.getAttribute("href") || "";
    const named = CSS.supports(`selector(:is(${target}))`) ? [...document.querySelectorAll(`:is(${target})`)] : [];
    return named.flatMap((panel) => (panel.matches(".carousel") ? [...panel.querySelectorAll(".carousel-item")] : [panel]));
  }

  // A panel with nothing to do in it is read without being opened, as on a page without scripts.
  const isOnlyText = (panel) => !panel.querySelector(`${FIELDS}, canvas, img:not([alt]), button:not(${PANEL_BUTTONS}), [onclick]`);

  function cover() {
    const corners = [[2, 2], [innerWidth - 20, innerHeight - 20]].map(([x, y]) => document.elementFromPoint(x, y));
    const fillsWindow = (it) => it.offsetWidth >= innerWidth - 20 && it.offsetHeight >= innerHeight - 20;
    return corners.find((it) => it && getComputedStyle(it).position === "fixed" && fillsWindow(it));
  }

  seat.pointAt = (element) => {
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const box = [...element.getClientRects()].find((part) => part.width && part.height) ?? element.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    const top = element.getRootNode().elementFromPoint(x, y);
    return { x, y, width: box.width, height: box.height, is_free: element.contains(top) || top?.closest("label")?.control === element };
  };

  seat.look = () => {
    for (const animation of document.getAnimations()) {
      if (animation.effect?.getComputedTiming().endTime < Infinity) animation.finish();
    }
    const handles = seat.handles(), overlay = cover(), elements = (seat.elements = []);
    const view = { targets: [], pictures: [], keys: handles.keys, anywhere: handles.anywhere, reacts: handles.typing, drawn_on: false };
    const number = (element) => elements.push(element) - 1;
    const isCovered = (element) => overlay && !overlay.contains(element) && !seat.pointAt(element).is_free;
    const openers = [...document.querySelectorAll(PANEL_BUTTONS)].filter((opener) => !opener.onclick);
    const readable = new Set(openers.filter((opener) => opener.checkVisibility()).flatMap(panelsOpenedBy).filter(isOnlyText));
    const buttonWords = [...document.querySelectorAll("button, input[type=button], input[type=submit]")].filter((it) => it.checkVisibility()).map((it) => words(it) || it.value);
    let marks = 0, boxes = 0;

    function attributes(element, more = {}) {
      const kept = [...element.attributes].filter(({ name }) => KEPT.test(name)).map(({ name, value }) => [name, value]);
      const all = { ...Object.fromEntries(kept), class: [...element.classList].filter((name) => KEPT_CLASSES.test(name)).join(" ") || false, ...more };
      return Object.entries(all).filter(([, value]) => value !== false).map(([name, value]) => ` ${name}="${escape(value)}"`).join("");
    }

    function field(element) {
      const isChat = element.matches(".otree-chat__input");
      const button = element.nextElementSibling?.matches("button") && words(element.nextElementSibling);
      const more = {
        ...(button && !element.placeholder && { placeholder: `The box beside "${button}"` }), // the label of last resort
        "data-seat": number(element),
        name: element.name || (isChat ? "chat" : element.id || `box${++boxes}`),
        disabled: element.matches(":disabled") || Boolean(isCovered(element)),
        ...(isChat && { "aria-label": "A message for the chat, which is sent at once" }),
      };
      if (element.tagName === "TEXTAREA") return `<textarea${attributes(element, more)}>${escape(element.value)}</textarea>`;
      if (element.tagName === "INPUT") return `<input${attributes(element, { ...more, value: element.value, checked: element.checked })}>`;
      const options = [...element.options].filter((option) => !option.hidden).map((option) => {
        const state = { value: option.value, disabled: option.matches(":disabled"), selected: option.selected };
        return `<option${attributes(option, state)}>${escape(option.text)}</option>`;
      });
      return `<select${attributes(element, more)}>${options.join("")}</select>`;
    }

    function picture(element) {
      const box = element.getBoundingClientRect();
      const described = element.getAttribute("alt") ?? element.getAttribute("aria-label") ?? element.querySelector(":scope > title")?.textContent;
      const isIcon = Math.max(box.width, box.height) <= 24 || (element.tagName === "svg" && (words(element.closest("button, a")) || seat.iconName(element)));
      if (described === "" || isIcon || !box.width || !box.height || element.closest("[aria-hidden=true], [data-decorative]")) return "";
      view.drawn_on ||= element.tagName === "CANVAS" && handles.isDrawnOn(element);
      const count = view.pictures.push({ number: number(element), description: described ?? "", source: element.currentSrc?.slice(-200) ?? "" });
      return ` [Picture ${count}${described ? `: ${escape(described)}` : ""}] `;
    }

    // Gives what stands in the text for something that can be clicked or dragged.
    function target(element, style, content, isDragged) {
      const isButton = handles.isButton(element), colour = seat.paint(element, style).replace("shape", "");
      const image = element.querySelector("img")?.alt || element.alt;
      const own = (element.tagName === "INPUT" ? element.value : words(element)) || image || element.ariaLabel || element.title || seat.iconName(element);
      const { offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height } = element;
      if (isDragged && (!own || seat.isShape(element)) && width) content += `(${width} by ${height} pixels, ${x} from the left and ${y} from the top)`;
      const label = [own.length > 60 ? `${own.slice(0, 57)}...` : own, colour && `(${colour})`].filter(Boolean).join(" ");
      const isDisabled = element.matches(":disabled, .disabled, [aria-disabled=true]") || style.pointerEvents === "none";
      const isPlain = element.matches("button, input") && own && own.length <= 60 && !element.closest("td, li") && !content.includes("[Picture") && buttonWords.filter((it) => it === own).length === 1;
      const submits = element.matches("button, input") && /submit|image/.test(element.type) && Boolean(element.form);
      const mark = isPlain ? 0 : ++marks;
      view.targets.push({
        number: number(element), mark, label, context: isPlain ? "" : words(element.closest("tr, li")).slice(0, 200), submits,
        name: submits ? element.name : "", value: submits ? element.value : "", disabled: isDisabled,
        clicks: isButton || handles.isClickable(element, style), drags: isDragged, takes_drops: handles.takesDrops(element),
        is_surface: element.matches("canvas, svg") && !seat.iconName(element),
      });
      const state = [isDisabled && "disabled", element.matches(SELECTED) && "selected"].filter(Boolean).join(", ");
      if (isPlain) return state ? `<aside>[The button "${escape(own)}" is ${state}.]</aside>` : "";
      return ` [${mark}${state && `, ${state}`}] ${element.tagName === "INPUT" ? escape(own) : content} `;
    }

    function children(element, style, folded) {
      const nodes = element.assignedNodes?.({ flatten: true }) ?? (element.shadowRoot ?? element).childNodes;
      return [...nodes].map((node) => {
        if (node.nodeType === Node.TEXT_NODE) return folded || seat.showsText(style) ? escape(node.data) : "";
        return node.nodeType === Node.ELEMENT_NODE ? write(node, folded) : "";
      }).join("");
    }

    function chatMessage(element) {
      const [nickname, body] = [...element.children].map((part) => escape(part.textContent));
      return `<blockquote>${nickname}: ${body.replace(/\n/g, "<br>")}</blockquote>`;
    }

    function write(element, folded) {
      if (element.matches(`${NEVER}, input[type=hidden], .otree-chat__btn-send`)) return "";
      if (element.matches(".otree-chat__msg")) return chatMessage(element);
      const style = getComputedStyle(element);
      if (element.matches(SHUT) && (readable.has(element) || (element.tagName === "DETAILS" && element.checkVisibility() && isOnlyText(element)))) {
        return `<details>${children(element, style, true)}</details>`;
      }
      const shutBy = element.parentElement?.matches("details:not([open])") && element.tagName !== "SUMMARY";
      if (folded ? style.display === "none" : shutBy || seat.isUnseen(element, style) || (element.matches(FIELDS) && style.visibility !== "visible")) {
        // Designers hide the little circle and let people click its label.
        const hasLabel = /radio|checkbox/.test(element.type) && [...element.labels].some((label) => label.checkVisibility({ visibilityProperty: true }));
        return hasLabel ? field(element) : element.matches("audio[autoplay]") ? "<audio></audio>" : "";
      }
      if (element.matches(FIELDS)) return field(element);
      if (element.matches("audio, video, iframe, object, embed")) return `<${element.localName}${attributes(element)}></${element.localName}>`;
      const chart = seat.chartData(element);
      if (chart) return chart;
      if (folded) return element.matches("button") ? "" : wrap(element, style, children(element, style, true));
      if (element.matches(PANEL_BUTTONS) && panelsOpenedBy(element).length && panelsOpenedBy(element).every((panel) => readable.has(panel))) {
        return `<details>${escape(words(element))}</details>`;
      }
      const before = view.targets.length, isShown = style.visibility === "visible";
      const holdsShapes = [...element.children].some(seat.isShape);
      const isPicture = isShown && (element.matches("img, canvas, svg") || holdsShapes || (/url\(/.test(style.backgroundImage) && !words(element) && !element.matches("button, body")));
      let content = (isPicture ? picture(element) : "") + (element.matches("canvas") ? "" : children(element, style, false));
      if (!(element instanceof SVGElement)) content = seat.addedText(element, "::before") + content + seat.addedText(element, "::after");
      const paint = seat.paint(element, style), ink = element.style.color && seat.colourName(style.color);
      if (paint && paint !== "shape") content += ` [${paint}] `;
      if (isShown) content += seat.highlight(element, style);
      if (ink && !/black|grey/.test(ink) && !element.children.length && words(element)) content += ` [in ${ink}] `;
      const isDragged = handles.isDragged(element, style) && !element.matches("canvas");
      const isInnermost = view.targets.length === before && !element.querySelector(FIELDS);
      const isOpener = element.matches("details:not([open]) > summary");
      const answers = handles.isButton(element) || isOpener || (isInnermost && (isDragged || handles.isClickable(element, style) || handles.takesDrops(element)));
      if (isShown && answers && !isCovered(element)) {
        content = target(element, style, content, isDragged);
        view.targets.at(-1).clicks ||= isOpener;
      } else if (element.matches("button")) {
        content = "";
      }
      return wrap(element, style, content);
    }

    function wrap(element, style, content) {
      if (element.matches("br, hr")) return `<${element.localName}>`;
      if (element.matches("img[alt]") && !content) return `<img${attributes(element)}>`;
      if (element.matches("button, input, img, canvas, svg, svg *")) return element.matches("svg title") ? "" : `${content} `;
      const isLine = element.matches("span, a, b, i") && /^(block|flex|grid)$/.test(style.display);
      const tag = isLine || element.matches("details, dialog, body") ? "div" : element.localName;
      return `<${tag}${attributes(element)}>${content}</${tag}>${style.display === "inline-block" ? " " : ""}`;
    }

    view.html = write(document.body, false);
    const named = [...document.querySelectorAll("form :is(input, select, textarea, button)[name]")];
    const fields = named.filter((element) => element.name && !/^(back_button|timeout_happened)$/.test(element.name));
    view.records = fields.length > 0;
    const isOptional = (element) => element.type === "checkbox" || (element.closest("._formfield") && !element.required);
    view.required = fields.filter((element) => !isOptional(element)).map((element) => element.name);
    return view;
  };
})();
