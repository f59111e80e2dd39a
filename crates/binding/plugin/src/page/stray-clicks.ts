// Drops a click on a button that has only just come under the pointer, since it was aimed at whatever was there before.
//
// Buttons move when an action takes effect or the daemon pushes a change. The second half of a double click, or a click
// that was already on its way, would then spend or remove something that the person never chose.

/** Longer than a double click takes, and than a hand needs to stop. */
const REACTION_MS = 700;

/** Starts to drop such clicks, until the returned function is called. */
export function dropStrayClicks(): () => void {
  let last: { event: PointerEvent; button: Element | null } | undefined;
  /** When the button that the pointer is on came to it, unless the pointer went to the button. */
  let arrivedAt = -Infinity;

  const follow = (event: PointerEvent): void => {
    const button = buttonOf(event);
    if (button !== last?.button) {
      const before = last?.event;
      // A finger is not followed between taps, so the button may have been there ever since the last one.
      const since = event.pointerType === 'touch' ? before : event;
      arrivedAt = button && before && since && covers(button, before) ? since.timeStamp : -Infinity;
    }
    last = { event, button };
  };
  /** A person who scrolls brings a button to the pointer on purpose. */
  const forget = (): void => (last = undefined);
  const judge = (event: MouseEvent): void => {
    const isByKeyboard = event.detail === 0;
    if (isByKeyboard || !buttonOf(event) || event.timeStamp - arrivedAt >= REACTION_MS) return;
    event.preventDefault();
    event.stopPropagation();
  };

  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  for (const type of ['pointerover', 'pointermove', 'pointerdown'] as const) addEventListener(type, follow, options);
  addEventListener('wheel', forget, { ...options, passive: true });
  addEventListener('click', judge, options);
  return () => listening.abort();
}

function buttonOf({ target }: Event): Element | null {
  return target instanceof Element ? target.closest('.lw button') : null;
}

function covers(element: Element, { clientX, clientY }: PointerEvent): boolean {
  return document.elementsFromPoint(clientX, clientY).includes(element);
}
