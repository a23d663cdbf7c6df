import { render } from 'preact';
import { useEffect } from 'preact/hooks';
import { useTool } from './calling.ts';
import { asOptions, Select } from './controls.tsx';
import { Icon } from './icons.tsx';
import { useChanges } from './live.ts';
import { Access } from './pages/access.tsx';
import { Board } from './pages/board.tsx';
import { Conversations } from './pages/conversations.tsx';
import { Memory } from './pages/memory.tsx';
import { Overview } from './pages/overview.tsx';
import { Schedules } from './pages/schedules.tsx';
import { Settings } from './pages/settings.tsx';
import { Tools } from './pages/tools.tsx';
import { Usage } from './pages/usage.tsx';
import { toneOf } from './parts.tsx';
import { go, Link, pathTo, useRoute } from './route.tsx';
import { speak, t } from './texts/index.ts';
import { Toast } from './toast.tsx';

const PAGES = {
  overview: Overview,
  conversations: Conversations,
  board: Board,
  schedules: Schedules,
  usage: Usage,
  memory: Memory,
  access: Access,
  settings: Settings,
  tools: Tools,
};
const NAMES = Object.keys(PAGES) as (keyof typeof PAGES)[];

function Console() {
  const { bot, page, open } = useRoute();
  const name = NAMES.find((each) => each === page) ?? 'overview';
  const Page = PAGES[name];
  const bots = useTool('hub_status').value?.bots ?? [];
  const names = bots.map((each) => each.name);
  const link = useChanges(names.join());
  const waiting: Record<string, number | undefined> = {
    conversations: bots.find((each) => each.name === bot)?.approvals,
    access: useTool('access_list').value?.pairing.length,
  };
  speak(useTool('config_get').value?.value.locale);

  useEffect(() => {
    document.title = `${t.pages[name]} · ${bot} · farhand`;
    document.querySelector('#pages [aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'center' });
  }, [name, bot, t, waiting.conversations, waiting.access]);

  return (
    <>
      <a class="unseen" href="#main">
        {t.skip}
      </a>
      <aside>
        <p class="brand">
          <img src="/console/icon.svg" alt="" width="26" height="26" />
          farhand
        </p>
        <Select
          label={t.bot}
          value={bot}
          options={asOptions(names)}
          pick={(next) => go(pathTo(page, undefined, next))}
        />
        <nav id="pages" aria-label={t.menu}>
          {NAMES.map((each) => (
            <Link key={each} to={pathTo(each)} current={each === name}>
              <Icon name={each} />
              {t.pages[each]}
              {!!waiting[each] && <b>{waiting[each]}</b>}
            </Link>
          ))}
        </nav>
        <small id="link" class={`dot ${toneOf(link)}`} role="status">
          {t.link[link]}
        </small>
      </aside>
      <main id="main" key={`${bot} ${name}`} class={name} tabIndex={-1}>
        <Page open={open} />
      </main>
      <Toast />
    </>
  );
}

render(<Console />, document.body);
