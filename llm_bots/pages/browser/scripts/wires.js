// All that leaves the page or reaches it: sockets, its form, dialogs and errors. The seat carries each by hand.
(() => {
  const seat = window.__seat;
  const DISPENSABLE = /font|icon|polyfill/i; // a polyfill adds nothing to a current browser
  const sockets = [];
  let sent = [], alerts = [], posted = null, wentTo = null, submission = null, changed = true, last = "", isReceiving = false;

  window.WebSocket = class extends EventTarget {
    static CONNECTING = 0; static OPEN = 1; static CLOSING = 2; static CLOSED = 3;
    readyState = 0;

    constructor(url) {
      super();
      this.url = new URL(url, location.href).href;
      this.number = sockets.push(this) - 1;
      sent.push({ socket: this.number, url: this.url });
    }
    send(text) { sent.push({ socket: this.number, text: String(text) }); }
    close() { this.readyState = 3; }
    tell(event) {
      isReceiving = event.type === "message";
      this.dispatchEvent(event);
      try {
        this[`on${event.type}`]?.(event);
      } catch (error) {
        reportError(error);
      }
      isReceiving = false;
    }
  };

  window.alert = (text) => { alerts.push(String(text)); };
  window.open = window.print = () => null;

  addEventListener("error", (event) => {
    const element = event.target;
    if (element === window) {
      const file = /\/static\/.*|^https?:\/\/(?!seat\d).*/.exec(event.filename || document.currentScript?.src)?.[0];
      // Code that serves several pages or treatments ends like this, for people too, where one lacks an element.
      const isOutOfPlace = (isReceiving || file?.startsWith("/static/global/")) && / properties of null/.test(event.message);
      const isHarmless = isOutOfPlace || submission?.byScript || document.currentScript?.matches("[data-decorative]") || /ResizeObserver/.test(event.message);
      if (!isHarmless) seat.errors.push(`${file ?? "a script"} failed with "${event.message}"`);
    } else if (!element.closest("[data-decorative]")) {
      // What the oTree server itself lacks is missing for people too, unless the page's working depends on it.
      const address = new URL(element.src || element.href || "", location.href);
      const isOwn = address.origin === location.origin;
      const matters = element.matches('img:not([alt=""]), link[rel=stylesheet], script') && address.host && !DISPENSABLE.test(address.href);
      if (isOwn ? element.tagName === "SCRIPT" : matters) {
        seat.errors.push(`${isOwn ? address.pathname : address.href} could not be loaded`);
      }
    }
  }, true);
  addEventListener("unhandledrejection", ({ reason }) => {
    // A browser may refuse full screen or the clipboard to a person too.
    if (reason?.name !== "NotAllowedError") seat.errors.push(`a script failed with "${reason}"`);
  });

  addEventListener("submit", (event) => { submission = event; }, true);
  const submit = HTMLFormElement.prototype.submit;
  HTMLFormElement.prototype.submit = function () {
    submission = { defaultPrevented: false, byScript: true }; // what fails after this changes nothing
    submit.call(this);
  };
  navigation.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return;
    event.preventDefault();
    submission = null;
    const lines = (value) => (typeof value === "string" ? value.replace(/\r?\n/g, "\r\n") : "");
    if (event.formData) posted = [...event.formData].map(([name, value]) => [name, lines(value)]);
    else wentTo = event.destination.url;
  });
  const isSubmitting = () => Boolean(submission && !submission.defaultPrevented);
  seat.isLeaving = () => Boolean(posted || wentTo) || isSubmitting();

  new MutationObserver((records) => {
    changed ||= records.some(({ target }) => !(target.closest ? target : target.parentElement)?.closest(".otree-timer"));
  }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

  // Moves the clock on, hands over messages (null opens a socket), and says what the page did.
  seat.step = async ({ to, messages, look }) => {
    if (window.jQuery?.fx) jQuery.fx.off = true;
    const rang = await seat.advance(to);
    for (const [number, data] of messages) {
      const socket = sockets[number];
      if (socket.readyState === 3) continue;
      socket.readyState = 1;
      socket.tell(data === null ? new Event("open") : new MessageEvent("message", { data }));
      await seat.breathe();
    }
    await seat.breathe();
    // A form is sent in a task of its own.
    for (let tries = 0; isSubmitting() && tries < 200; tries++) await new Promise((done) => seat.real.setTimeout(done, 5));
    // oTree disables them on submit, which is no news to the seat.
    if (posted) for (const button of document.querySelectorAll(".otree-btn-next")) button.disabled = false;
    await seat.picturesLoaded();
    const view = changed || look ? JSON.stringify(seat.look()) : last;
    const news = { sent, alerts, posted, went_to: wentTo, rang, view: view === last ? null : view };
    [sent, alerts, posted, wentTo, submission, changed, last] = [[], [], null, null, null, false, view];
    return JSON.stringify({ ...news, alarm: seat.nextAlarm(), errors: seat.errors });
  };
})();
