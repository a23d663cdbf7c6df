import { useMemo, useState } from 'preact/hooks';
import { act, useTool } from '../calling.ts';
import { Button, Select } from '../controls.tsx';
import { layOut } from '../layout.ts';
import { Badge, Empty, Heading, Loaded, Panel, Row, When } from '../parts.tsx';
import type { Results } from '../results.ts';
import { go, pathTo } from '../route.tsx';
import { t } from '../texts/index.ts';

type Graph = Results['memory_graph'];

/** More than this cannot be read in one picture. Picking a node reaches its older facts. */
const FACTS_SHOWN = 80;
/** With more nodes than this, only the well-linked ones keep their names on show. */
const CROWD = 30;

const percent = (share: number) => `${100 * share}%`;

function Picture({ graph, picked, pick }: { graph: Graph; picked?: number; pick(node?: number): void }) {
  const links = graph.facts.flatMap(({ id, subject, object, predicate }) =>
    subject && object ? [{ id, predicate, ends: [subject, object] as [number, number] }] : [],
  );
  const ids = graph.nodes.map(({ id }) => id);
  const pairs = links.map(({ ends }) => ends);
  const places = useMemo(() => layOut(ids, pairs), [JSON.stringify([ids, pairs])]);
  const at = (id: number) => places.get(id) ?? { x: 0.5, y: 0.5 };
  return (
    <div class="graph">
      <div>
        <svg aria-hidden="true">
          {links.map(({ id, predicate, ends }) => {
            const [a, b] = [at(ends[0]), at(ends[1])];
            return (
              <g key={id}>
                <line x1={percent(a.x)} y1={percent(a.y)} x2={percent(b.x)} y2={percent(b.y)} />
                {links.length <= CROWD && (
                  <text x={percent((a.x + b.x) / 2)} y={percent((a.y + b.y) / 2)}>
                    {predicate}
                  </text>
                )}
              </g>
            );
          })}
        </svg>
        {graph.nodes.map(({ id, kind, name }) => {
          const minor = ids.length > CROWD && pairs.filter((ends) => ends.includes(id)).length < 2;
          return (
            <button
              key={id}
              type="button"
              class={`node ${kind === 'person' ? 'person' : ''} ${minor ? 'minor' : ''}`}
              style={{ left: percent(at(id).x), top: percent(at(id).y) }}
              aria-pressed={id === picked}
              onClick={() => pick(id === picked ? undefined : id)}
            >
              <span>{name}</span>
            </button>
          );
        })}
      </div>
    </div>
  );
}

function Facts({ graph: { facts, conversation, truncated } }: { graph: Graph }) {
  return (
    <Panel title={t.memory.facts}>
      {!facts.length && <Empty says={[t.memory.noFacts]} />}
      {facts.map(({ id, text, role, since }) => {
        const detail = (
          <span class="tags">
            <Badge state={role}>{t.memory.roles[role]}</Badge>
            <When at={since} />
          </span>
        );
        return (
          <Row key={id} title={text} detail={detail}>
            <Button confirm={t.memory.confirmRetire} run={() => act('memory_invalidate', { id, conversation })}>
              {t.memory.retire}
            </Button>
          </Row>
        );
      })}
      {truncated && <p class="note">{t.memory.truncated(facts.length)}</p>}
    </Panel>
  );
}

export function Memory({ open }: { open?: string }) {
  const [choice, choose] = useState<{ within?: string; node?: number }>({});
  const node = choice.within === open ? choice.node : undefined;
  const pick = (node?: number) => choose({ within: open, node });
  const reading = useTool('memory_graph', { conversation: open, node, limit: FACTS_SHOWN });
  const { scopes = [], conversation } = reading.value ?? {};
  const chats = Object.fromEntries(scopes.map((scope) => [scope.conversation, scope.title ?? scope.conversation]));
  const legend = (
    <div class="tags">
      <small class="key person">{t.memory.people}</small>
      <small class="key">{t.memory.things}</small>
      {node && <Button run={pick}>{t.memory.whole}</Button>}
    </div>
  );
  return (
    <>
      <Heading title={t.pages.memory}>
        {conversation && (
          <Select
            label={t.memory.chat}
            value={conversation}
            options={chats}
            pick={(key) => go(pathTo('memory', key))}
          />
        )}
      </Heading>
      <Loaded from={reading}>
        {(graph) =>
          graph.scopes.length ? (
            <>
              {(node || graph.nodes.length > 0) && (
                <Panel title={t.memory.graph} aside={legend}>
                  <Picture graph={graph} picked={node} pick={pick} />
                </Panel>
              )}
              <Facts graph={graph} />
            </>
          ) : (
            <Empty icon="memory" says={t.memory.empty} />
          )
        }
      </Loaded>
    </>
  );
}
