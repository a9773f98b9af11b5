// The parts of a move that need no pointer.
(() => {
  const seat = window.__seat;

  // The place to click for an element, or for its label if it has been hidden behind that.
  seat.aim = (number) => {
    const element = seat.elements[number];
    const points = [element, ...(element.labels ?? [])].map((each) => () => seat.pointAt(each));
    return (points.find((point) => point().is_free) ?? points[0])();
  };

  // For a box that no pointer can reach, such as one behind a drawing of it.
  seat.press = (number) => seat.elements[number].click();

  seat.way = (numbers) => {
    const [from, to] = numbers.map(seat.box);
    return [to.x + to.width / 2 - from.x - from.width / 2, to.y + to.height / 2 - from.y - from.height / 2];
  };

  seat.box = (number) => {
    const { x, y, width, height } = seat.elements[number].getBoundingClientRect();
    return { x: x + scrollX, y: y + scrollY, width, height };
  };

  // Sets a list, slider or date. For a box that is typed in, selects what it holds and gives false.
  seat.enter = ([number, value]) => {
    const element = seat.elements[number];
    element.focus();
    if (!/^(select|range|date|time|month|week|color)/.test(element.type)) {
      element.select();
      return false;
    }
    const tell = (kind, ...types) => types.forEach((type) => element.dispatchEvent(new kind(type, { bubbles: true })));
    tell(MouseEvent, "pointerdown", "mousedown");
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), "value").set.call(element, value);
    tell(Event, "input", "change");
    tell(MouseEvent, "pointerup", "mouseup", "click");
    return true;
  };

  // Leaves the box, which sends a chat's message.
  seat.leave = () => {
    const element = document.activeElement;
    element?.closest(".otree-chat")?.querySelector(".otree-chat__btn-send").click();
    element?.blur();
  };

  let objection = null;
  addEventListener("invalid", ({ target }) => {
    objection ??= { number: seat.elements.indexOf(target), message: target.validationMessage };
  }, true);

  // Why the browser itself held the form back, if it did.
  seat.objection = () => {
    const found = objection;
    objection = null;
    return found;
  };
})();
