import type { PageEvent } from '../protocol.ts';
import { outbox } from './composer.ts';
import { byId, locale } from './dom.ts';
import { setCommands } from './hints.ts';
import { listen } from './hub.ts';
import { editEntry, endTurn, scrollToEnd, showEntry, showHistory, showTurn } from './timeline.ts';

const { title } = document;

function apply(event: PageEvent): void {
  switch (event.type) {
    case 'hello':
      // The frame's words came with the page. What is being typed matters more than their language.
      if (event.locale !== locale && !byId<HTMLTextAreaElement>('text').value) location.reload();
      setCommands(event.commands);
      showHistory(event);
      for (const { id } of event.entries) outbox.forget(id);
      break;
    case 'entry':
      if (event.replaces) endTurn(event.replaces, false);
      outbox.forget(event.entry.id);
      showEntry(event.entry);
      if (document.hidden) document.title = `● ${title}`;
      break;
    case 'edit':
      editEntry(event.entry);
      break;
    case 'turn':
      showTurn(event.turn);
      break;
    case 'ended':
      endTurn(event.id, event.replaced);
  }
}

byId('composer').addEventListener('submit', scrollToEnd);
document.addEventListener('visibilitychange', () => {
  document.title = title;
});
void listen(apply);
