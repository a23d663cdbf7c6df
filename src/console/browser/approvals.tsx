import type { Nodes } from 'mdast';
import { type ComponentChildren, h } from 'preact';
import { parseMarkdown } from '../../core/markdown.ts';
import { act, useTool } from './calling.ts';
import { Button } from './controls.tsx';
import { When } from './parts.tsx';
import { Link, pathTo } from './route.tsx';
import { t } from './texts/index.ts';

/** All that an approval's card uses. Anything else shows as its text. */
const TAGS: Partial<Record<Nodes['type'], string>> = { paragraph: 'p', strong: 'b', code: 'pre', inlineCode: 'code' };

function view(node: Nodes): ComponentChildren {
  const inside = 'children' in node ? node.children.map(view) : 'value' in node ? node.value : ' ';
  const tag = TAGS[node.type];
  return tag ? h(tag, null, inside) : inside;
}

/** The approvals that wait: all of the bot's, or one conversation's. */
export function Approvals({ conversation }: { conversation?: string }) {
  const all = useTool('approval_list').value?.approvals ?? [];
  return (
    <>
      {all
        .filter((approval) => !conversation || approval.conversation === conversation)
        .map(({ id, markdown, standing, since, conversation: key }) => {
          const answer = (decision: string) => () => act('approval_answer', { id, decision });
          return (
            <section key={id} class="approval" aria-label={t.approval.title}>
              <small>
                {t.approval.title} · <Link to={pathTo('conversations', key)}>{key}</Link> · <When at={since} />
              </small>
              {view(parseMarkdown(markdown))}
              <div class="actions">
                <Button kind="primary" run={answer('once')}>
                  {t.approval.once}
                </Button>
                <Button kind="danger" run={answer('denied')}>
                  {t.approval.deny}
                </Button>
                {standing && <Button run={answer('always')}>{t.approval.always}</Button>}
              </div>
            </section>
          );
        })}
    </>
  );
}
