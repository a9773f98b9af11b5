// What a person can make out of an element, besides its words.
(() => {
  const seat = window.__seat;
  const HUES = [[15, "red"], [45, "orange"], [70, "yellow"], [165, "green"], [195, "cyan"], [255, "blue"], [290, "purple"], [340, "pink"], [361, "red"]];
  const ORNAMENT = /progress|spinner|loader|divider|separator|line|backdrop|overlay|icon|caret|track/i;

  seat.escape = (text) => String(text).replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

  seat.colourName = (colour) => {
    const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g)?.map(Number) ?? [0, 0, 0, 0];
    const high = Math.max(red, green, blue), range = high - Math.min(red, green, blue);
    if (alpha < 0.15) return "";
    if (range < 30) return high < 70 ? "black" : high < 225 ? "grey" : "";
    const sixth = high === red ? (green - blue) / range + 6 : high === green ? (blue - red) / range + 2 : (red - green) / range + 4;
    return HUES.find(([below]) => (sixth % 6) * 60 < below)[1];
  };

  seat.isUnseen = (element, style) => {
    if (style.display === "none") return true;
    if (style.display === "contents") return false;
    const box = element.getBoundingClientRect();
    const isClipped = style.overflow !== "visible" && style.display !== "inline" && (box.width <= 1 || box.height <= 1);
    const isOffScreen = style.position !== "static" && (box.right + scrollX < 0 || box.bottom + scrollY < 0);
    return (style.opacity === "0" && element.type !== "range") || (isClipped && element !== document.body) || isOffScreen;
  };

  seat.showsText = (style) => style.visibility === "visible" && style.fontSize !== "0px" && !/^rgba.*, 0\)$/.test(style.color);

  seat.addedText = (element, side) => {
    const content = getComputedStyle(element, side);
    const text = content.content.match(/^"(.*)"$/)?.[1] ?? "";
    const isShown = content.display !== "none" && content.visibility === "visible" && content.opacity !== "0";
    return isShown && /[\p{L}\p{N}]/u.test(text) ? seat.escape(text) : "";
  };

  // The colour of an empty box or cell; "shape" for one whose place matters too.
  seat.paint = (element, style) => {
    const box = element.getBoundingClientRect();
    if (element.children.length || element.textContent.trim() || box.width < 4 || box.height < 4) return "";
    if (!element.matches("div, span, td, li, button") || style.visibility !== "visible" || style.position === "fixed") return "";
    if (ORNAMENT.test(`${element.className} ${element.id} ${element.parentElement?.className}`)) return "";
    const colour = seat.colourName(style.backgroundColor);
    return style.position === "absolute" && (colour || style.borderTopWidth !== "0px") ? "shape" : colour;
  };

  // The colour behind the words of a cell, or of a marked passage.
  seat.highlight = (element, style) => {
    const colour = element.matches("td, mark") && element.textContent.trim() && seat.colourName(style.backgroundColor);
    return colour && !/black|grey/.test(colour) ? ` [on ${colour}] ` : "";
  };

  // What an icon of Bootstrap or Font Awesome depicts.
  seat.iconName = (element) => {
    const classes = [element, ...element.querySelectorAll("i, svg")].flatMap((part) => [...part.classList]);
    const name = classes.find((it) => /^(bi|fa)-(?!solid|regular|fw|lg|sm|\d)/.test(it));
    return name ? `${name.slice(3).replace(/-fill$/, "")} icon` : "";
  };

  // Whether it is drawn at a place of its own, alone or beside a caption.
  seat.isShape = (element) => {
    const style = getComputedStyle(element);
    if (!element.firstChild) return seat.paint(element, style) === "shape";
    const isRing = (part) => !part.children.length && !part.textContent.trim() && part.offsetWidth > 24 && getComputedStyle(part).borderRadius === "50%";
    return style.position === "absolute" && [...element.children].some(isRing);
  };

  // A Highcharts chart as the table of its data.
  seat.chartData = (element) => {
    const chart = element.hasAttribute("data-highcharts-chart") && window.Highcharts?.charts[element.dataset.highchartsChart];
    if (!chart) return null;
    const plain = (text) => seat.escape(String(text ?? "").replace(/<[^>]*>/g, ""));
    const row = (cells, tag = "td") => `<tr>${cells.map((cell) => `<${tag}>${plain(cell)}</${tag}>`).join("")}</tr>`;
    const axis = (axes, fallback) => axes?.[0]?.options.title?.text || fallback;
    const rows = chart.series.filter((series) => series.visible && !series.options.isInternal).flatMap((series) =>
      series.points.filter((point) => point.y != null).map((point) => row([series.name, point.name ?? point.category ?? point.x, point.y])));
    const head = row(["Series", axis(chart.xAxis, "x"), axis(chart.yAxis, "y")], "th");
    return `<p>[Chart] ${plain(chart.options.title?.text)} ${plain(chart.options.subtitle?.text)}</p><table>${head}${rows.join("")}</table>`;
  };

  seat.picturesLoaded = () => Promise.all([...document.images].filter((image) => !image.complete).map((image) => {
    image.loading = "eager";
    return image.decode().catch(() => {});
  }));
})();
