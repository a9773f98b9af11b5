// The page's clock. It moves only when the seat says so, in a pilot and beside people alike.
(() => {
  const FRAME = 50; // ms between animation frames
  const real = { Date, setTimeout: setTimeout.bind(window) };
  const timers = new Map();
  let origin = 0, elapsed = 0, lastId = 0, firing = null, state = 1;

  const seat = (window.__seat = { errors: [], real });

  seat.start = (now, seed) => { origin = now; state = seed; };

  // Whether the app's own code, and not only oTree's or a toolkit's, is behind this call.
  seat.calledByApp = () => {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 40;
    const files = new Error().stack.match(/https?:\S+/g) ?? [];
    Error.stackTraceLimit = limit;
    if (files.some((file) => /jquery\.countdown|reconnecting-websocket|highcharts/.test(file))) return false;
    return files.some((file) => !/\/static\/otree\/|bootstrap/.test(file));
  };

  // Lets promises and queued tasks run.
  seat.breathe = () => new Promise((done) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = done;
    channel.port2.postMessage(0);
  });

  function schedule(action, delay, values, repeats) {
    delay = Math.max(Number(delay) || 0, repeats || firing ? 4 : 0);
    const run = typeof action === "function" ? () => action(...values) : () => (0, eval)(action);
    const ticks = repeats || Boolean(firing?.byApp && firing.delay === delay);
    timers.set(++lastId, { id: lastId, at: elapsed + delay, run, delay, repeats, ticks, byApp: seat.calledByApp() });
    return lastId;
  }

  window.setTimeout = (action, delay, ...values) => schedule(action, delay, values, false);
  window.setInterval = (action, delay, ...values) => schedule(action, delay, values, true);
  window.requestAnimationFrame = (action) => schedule(() => action(elapsed), FRAME, [], false);
  window.clearTimeout = window.clearInterval = window.cancelAnimationFrame = (id) => { timers.delete(id); };

  const now = () => Math.round(origin + elapsed);
  window.Date = new Proxy(real.Date, {
    construct: (target, values, kind) => Reflect.construct(target, values.length ? values : [now()], kind),
    apply: () => new real.Date(now()).toString(),
    get: (target, name) => (name === "now" ? now : target[name]),
  });
  performance.now = () => elapsed;
  Object.defineProperty(Event.prototype, "timeStamp", { get: () => elapsed });

  // Seeded, so that a page shuffles the same way when a run is repeated.
  Math.random = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };

  const earliest = (some) => some.reduce((first, timer) => (first && first.at <= timer.at ? first : timer), null);

  // Gives whether anything of the app's ran that is not a ticking clock.
  seat.advance = async (to) => {
    let rang = false;
    for (let timer; !seat.isLeaving() && (timer = earliest([...timers.values()])) && timer.at <= to; ) {
      elapsed = timer.at;
      if (timer.repeats) timer.at += timer.delay;
      else timers.delete(timer.id);
      rang ||= timer.byApp && !timer.ticks;
      firing = timer;
      try {
        timer.run();
      } catch (error) {
        reportError(error);
      }
      if (timer.byApp) await seat.breathe();
      firing = null;
    }
    elapsed = Math.max(elapsed, to);
    return rang;
  };

  // When the app's next timer is due. Ticking ones are looked at once a second.
  seat.nextAlarm = () => {
    const due = [...timers.values()].filter((timer) => timer.byApp);
    return due.length ? Math.min(...due.map((timer) => Math.max(timer.at, elapsed + (timer.ticks ? 1000 : 50)))) : null;
  };
})();
