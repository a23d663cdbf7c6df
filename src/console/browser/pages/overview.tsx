import { Approvals } from '../approvals.tsx';
import { act, useTool } from '../calling.ts';
import { shown } from '../charts.tsx';
import { Button } from '../controls.tsx';
import { count, fromNow } from '../format.ts';
import { Badge, Figures, Heading, Loaded, Panel, Row, toneOf, When } from '../parts.tsx';
import type { Results } from '../results.ts';
import { here, Link, pathTo } from '../route.tsx';
import { t } from '../texts/index.ts';
import { Timeline } from '../timeline.tsx';
import { Workers } from '../workers.tsx';

type BotStatus = Results['hub_status']['bots'][number];

function Today({ bot }: { bot?: BotStatus }) {
  const total = useTool('usage_report', { days: 1 }).value?.total;
  const { figures } = t.overview;
  return (
    <Figures
      figures={[
        [figures.running, count(bot?.turns.length)],
        [figures.queued, count(bot?.queued)],
        [figures.turns, count(total?.turns)],
        [figures.cost, total ? shown(total, 'cost') : count()],
      ]}
    />
  );
}

function LiveTurns({ turns }: Pick<BotStatus, 'turns'>) {
  return (
    <Panel title={t.overview.live}>
      {!turns.length && (
        <Row title={t.overview.idle[0]} detail={t.overview.idle[1]}>
          <Link class="button" to={pathTo('conversations', 'chat')}>
            {t.conversations.localChat}
          </Link>
        </Row>
      )}
      {turns.map(({ id, conversation, title, words, origin, startedAt }) => {
        const detail = (
          <span class="tags">
            <Link to={pathTo('conversations', conversation)}>{title ?? conversation}</Link>
            {startedAt && <When at={startedAt} />}
          </span>
        );
        return (
          <Row key={id} title={<span class="dot good busy">{words || origin}</span>} detail={detail}>
            <Button run={() => act('conversation_stop', { conversation, turn: id })}>{t.stop}</Button>
          </Row>
        );
      })}
    </Panel>
  );
}

function BotRow({ bot: { name, engine, channels, turns, approvals, outbox } }: { bot: BotStatus }) {
  const title = (
    <span class="tags">
      <Link to={pathTo('', undefined, name)}>{name}</Link>
      <Badge>{engine}</Badge>
      {turns.length > 0 && <Badge state="running">{t.overview.running(turns.length)}</Badge>}
      {approvals > 0 && <Badge state="waiting">{t.overview.approvals(approvals)}</Badge>}
      {outbox > 0 && <Badge state="waiting">{t.overview.unsent(outbox)}</Badge>}
    </span>
  );
  const detail = channels.map(({ name, state, detail }) => (
    <span key={name} class={`dot ${toneOf(state)}`}>
      {[name, t.overview.states[state], detail].filter(Boolean).join(' · ')}
    </span>
  ));
  return <Row title={title} detail={detail} />;
}

function Bots({ bots }: { bots: BotStatus[] }) {
  const resting = useTool('bot_list').value?.bots.filter(({ state }) => state !== 'running') ?? [];
  return (
    <Panel title={t.overview.bots}>
      {bots.map((bot) => (
        <BotRow key={bot.name} bot={bot} />
      ))}
      {resting.map(({ name, state, problem }) => (
        <Row key={name} title={name} detail={problem}>
          <Badge state={state}>{t.overview.states[state]}</Badge>
        </Row>
      ))}
      {bots.every(({ channels }) => channels.length < 2) && (
        <p class="note">
          {t.overview.connect} <code>farhand setup</code>
        </p>
      )}
    </Panel>
  );
}

export function Overview() {
  const reading = useTool('hub_status');
  const { version, startedAt } = reading.value ?? {};
  const own = reading.value?.bots.find(({ name }) => name === here().bot);
  return (
    <>
      <Heading title={t.pages.overview}>
        {startedAt && <small>{t.overview.since(version ?? '', fromNow(startedAt))}</small>}
      </Heading>
      <Approvals />
      <Loaded from={reading}>
        {({ bots }) => (
          <>
            <Today bot={own} />
            <div class="halves">
              <div class="stack">
                <LiveTurns turns={own?.turns ?? []} />
                <Bots bots={bots} />
                <Workers />
              </div>
              <Panel title={t.overview.activity}>
                <Timeline limit={10} />
              </Panel>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
