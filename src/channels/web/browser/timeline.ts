import type { EntryView, HistoryPage, TurnView } from '../protocol.ts';
import { byId, el, t, toast } from './dom.ts';
import { call, press } from './hub.ts';
import { entryElement, turnContent } from './message.ts';

const NEAR_END_PX = 60;

const scroller = byId('scroller');
const list = byId('entries');
const earlier = byId<HTMLButtonElement>('earlier');
const stop = byId('stop');

/** In the order of their positions. */
let shown: { id: string; position: number; element: HTMLElement }[] = [];
let before: number | undefined;
const turns = new Map<string, { element: HTMLElement; stopData?: string }>();
let following = true;
let lastScrollTop = 0;

function refresh(): void {
  earlier.hidden = before === undefined;
  byId('welcome').hidden = shown.length + turns.size > 0;
  const idle = ![...turns.values()].some((turn) => turn.stopData);
  if (idle && document.activeElement === stop) byId('text').focus();
  stop.hidden = idle;
}

export function scrollToEnd(): void {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastScrollTop = scroller.scrollTop;
  byId('latest').hidden = true;
}

export function showEntry(entry: EntryView): void {
  if (shown.some(({ id }) => id === entry.id)) return;
  const index = shown.findLastIndex(({ position }) => position < entry.position) + 1;
  const element = entryElement(entry, shown[index - 1]?.id);
  list.insertBefore(element, shown[index]?.element ?? null);
  shown.splice(index, 0, { id: entry.id, position: entry.position, element });
  refresh();
}

export function editEntry(entry: EntryView): void {
  const index = shown.findIndex(({ id }) => id === entry.id);
  const old = shown[index];
  if (!old) return;
  const focused = [...old.element.querySelectorAll('.buttons button')].indexOf(document.activeElement as Element);
  const element = entryElement(entry, shown[index - 1]?.id);
  old.element.replaceWith(element);
  old.element = element;
  if (focused < 0) return;
  // Whoever ticks choices by keyboard stays where they were, and returns to the text box once done.
  (element.querySelectorAll<HTMLElement>('.buttons button')[focused] ?? byId('text')).focus({ preventScroll: true });
}

export function showTurn(view: TurnView): void {
  let element = turns.get(view.id)?.element;
  if (!element) {
    element = el('article', { class: 'bot live' }, [el('div'), el('p', { class: 'working' }, [t.working])]);
    byId('turns').append(element);
  }
  element.firstChild?.replaceWith(turnContent(view));
  turns.set(view.id, { element, stopData: view.stopData });
  refresh();
}

/** With `keep`, the text stays until the answer takes its place, so that nothing flickers. */
export function endTurn(id: string, keep: boolean): void {
  const element = turns.get(id)?.element;
  if (element && keep) {
    element.querySelector('.working')?.remove();
    turns.set(id, { element });
  } else {
    element?.remove();
    turns.delete(id);
  }
  refresh();
}

export function showHistory(page: HistoryPage): void {
  for (const id of turns.keys()) endTurn(id, false);
  list.replaceChildren();
  shown = [];
  before = page.before;
  page.entries.forEach(showEntry);
  refresh();
  scrollToEnd();
}

async function showEarlier(): Promise<void> {
  const page = await call<HistoryPage>(`history?before=${before}`);
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  following = false;
  before = page.before;
  page.entries.forEach(showEntry);
  refresh();
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
}

earlier.addEventListener('click', () => showEarlier().catch(() => toast(t.unreachable)));
byId('latest').addEventListener('click', scrollToEnd);
stop.addEventListener('click', () => {
  for (const { stopData } of turns.values()) if (stopData) void press(stopData);
});

// Only scrolling up stops the following: growing content also moves the end away.
scroller.addEventListener('scroll', () => {
  if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX) following = true;
  else if (scroller.scrollTop < lastScrollTop) following = false;
  lastScrollTop = scroller.scrollTop;
  byId('latest').hidden = following;
});
const sizes = new ResizeObserver(() => following && scrollToEnd());
sizes.observe(byId('column'));
sizes.observe(scroller);
