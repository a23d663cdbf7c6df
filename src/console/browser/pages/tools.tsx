import { useState } from 'preact/hooks';
import type { ToolEntry } from '../../protocol.ts';
import { call, useToolList } from '../calling.ts';
import { asOptions, Field, Form, Search } from '../controls.tsx';
import { Badge, Empty, Heading, Loaded } from '../parts.tsx';
import { Link, pathTo } from '../route.tsx';
import { Back, Split } from '../split.tsx';
import { t } from '../texts/index.ts';

interface Property {
  type?: string | string[];
  enum?: string[];
  anyOf?: Property[];
  description?: string;
  default?: unknown;
}

const typesOf = ({ type = [], anyOf }: Property): string[] => anyOf?.flatMap(typesOf) ?? [type].flat();

/** What is not JSON goes as text, and the tool says what it wanted. */
function typedValue(text: string, property: Property = {}): unknown {
  const types = typesOf(property);
  // A long id would lose digits as a number.
  if (types.includes('string') && (types.length === 1 || /^-?\d+$/.test(text))) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function Input({ name, property, required }: { name: string; property: Property; required: boolean }) {
  const types = typesOf(property);
  const choices = property.enum ?? (types.join() === 'boolean' ? ['true', 'false'] : undefined);
  const structured = types.includes('array') || types.includes('object');
  return (
    <div>
      <Field
        label={required ? `${name} *` : name}
        {...{ name, required }}
        options={choices && { '': '', ...asOptions(choices) }}
        rows={structured || /^(prompt|text|content|description)$/.test(name) ? 3 : undefined}
        hint={`${types.join(' | ')}${structured ? ' (JSON)' : ''}${'default' in property ? ` = ${JSON.stringify(property.default)}` : ''}`}
      />
      {property.description && <small>{property.description}</small>}
    </div>
  );
}

function ToolView({ tool: { name, description, inputSchema, annotations, command } }: { tool: ToolEntry }) {
  const [outcome, setOutcome] = useState<{ text: string; failed?: boolean }>();
  const properties: Record<string, Property> = inputSchema.properties ?? {};
  const effect = annotations.readOnlyHint ? 'read' : annotations.destructiveHint ? 'destroy' : 'add';
  async function run(values: Record<string, string>) {
    const input = Object.entries(values).map(([key, text]) => [key, typedValue(text, properties[key])]);
    setOutcome(undefined);
    await call(name, Object.fromEntries(input)).then(
      (result) => setOutcome({ text: JSON.stringify(result, null, 2) }),
      (error) => setOutcome({ text: error.message, failed: true }),
    );
  }
  return (
    <section class="panel padded stack" aria-label={name}>
      <div class="tags">
        <Back page="tools" />
        <h2 class="mono">{name}</h2>
        <Badge state={{ read: 'done', add: '', destroy: 'high' }[effect]}>{t.tools.effects[effect]}</Badge>
      </div>
      <p>{description}</p>
      {command ? (
        <p class="well">
          {t.tools.secret} <code>{command}</code>
        </p>
      ) : (
        <Form label={t.tools.call} submit={run}>
          {Object.entries(properties).map(([key, property]) => (
            <Input key={key} name={key} property={property} required={!!inputSchema.required?.includes(key)} />
          ))}
        </Form>
      )}
      <output>{outcome && <pre class={outcome.failed ? 'failed' : undefined}>{outcome.text}</pre>}</output>
    </section>
  );
}

export function Tools({ open }: { open?: string }) {
  const [query, setQuery] = useState('');
  const matches = ({ name, description }: ToolEntry) =>
    `${name} ${description}`.toLowerCase().includes(query.trim().toLowerCase());
  return (
    <>
      <Heading title={t.pages.tools}>
        <Search value={query} change={setQuery} />
      </Heading>
      <Loaded from={useToolList()}>
        {({ tools }) => {
          const tool = tools.find(({ name }) => name === open);
          const groups = [...Map.groupBy(tools.filter(matches), ({ group }) => group)];
          const list = groups.map(([group, members]) => (
            <div key={group}>
              <h2>{group}</h2>
              {members.map(({ name }) => (
                <Link key={name} class="mono" to={pathTo('tools', name)} current={name === open}>
                  {name}
                </Link>
              ))}
            </div>
          ));
          return (
            <Split label={t.pages.tools} list={groups.length ? list : <Empty says={[t.noMatch]} />} opened={!!tool}>
              {tool ? <ToolView key={tool.name} tool={tool} /> : <Empty icon="tools" says={t.tools.empty} />}
            </Split>
          );
        }}
      </Loaded>
    </>
  );
}
