import { useState } from 'preact/hooks';
import { act, useTool } from '../calling.ts';
import { asOptions, Field, Form, Select } from '../controls.tsx';
import { Heading, Loaded, Panel, Row } from '../parts.tsx';
import type { Results } from '../results.ts';
import { t } from '../texts/index.ts';
import { toast } from '../toast.tsx';

type Config = Results['config_get'];

const LANGUAGES = { en: 'English', zh: '中文' };
const ZONES = asOptions(Intl.supportedValuesOf('timeZone'));

/** An empty value takes the key out of the file. */
const set = (key: string, value: unknown) => act('config_set', { key, value: value === '' ? null : value }, t.saved);

function General({ value: config }: Config) {
  const { settings: words } = t;
  const engines = asOptions(useTool('conversation_status').value?.engines ?? []);
  const choice = (key: 'engine' | 'approvals' | 'ui' | 'locale' | 'timezone', options: Record<string, string>) => {
    const [label = '', hint] = words[key];
    const pick = (value: string) => (value !== 'unsafe' || confirm(words.confirmUnsafe)) && set(key, value);
    return (
      <Row title={label} detail={hint}>
        <Select label={label} value={config[key] ?? ''} options={options} pick={pick} />
      </Row>
    );
  };
  const model = config.engines[config.engine]?.model ?? '';
  return (
    <Panel title={words.general}>
      {choice('engine', engines)}
      <Row title={words.model[0]} detail={words.model[1]}>
        <input
          key={config.engine + model}
          aria-label={words.model[0]}
          placeholder={words.byDefault}
          defaultValue={model}
          onChange={(event) => set(`engines.${config.engine}.model`, event.currentTarget.value.trim())}
        />
      </Row>
      {choice('approvals', words.modes)}
      {choice('ui', words.uis)}
      {choice('locale', LANGUAGES)}
      {choice('timezone', { '': words.byDefault, ...ZONES })}
    </Panel>
  );
}

function Instructions({ path, text }: Results['instructions_get']) {
  const { settings: words } = t;
  // Saving such a text would put the mask in the secret's place.
  if (text.includes('[secret]')) return <Row title={words.holdsSecret} detail={path} />;
  const save = async ({ text = '' }) => void (await act('instructions_set', { text }, t.saved));
  return (
    <Form kind="padded" label={t.save} submit={save}>
      <Field label={words.instructionsHint} name="text" initial={text} rows={8} />
    </Form>
  );
}

function Sections({ value, written, file }: Config) {
  const [key, setKey] = useState('engines');
  const { settings: words } = t;
  async function save({ json = 'null' }) {
    try {
      await set(key, JSON.parse(json));
    } catch (error) {
      toast(words.notJson((error as Error).message), 'danger');
    }
  }
  const keys = asOptions(Object.keys(value).sort());
  return (
    <Panel title={words.advanced} aside={<Select label={words.key} value={key} options={keys} pick={setKey} />}>
      <Form kind="padded mono" label={t.save} submit={save}>
        <Field
          key={key}
          label={words.asJson(key)}
          name="json"
          initial={JSON.stringify(written[key], null, 2)}
          hint={JSON.stringify(value[key as keyof typeof value], null, 2)}
          rows={8}
        />
      </Form>
      <p class="note">
        {words.masked} <code>{file}</code>
      </p>
    </Panel>
  );
}

export function Settings() {
  const config = useTool('config_get');
  return (
    <>
      <Heading title={t.pages.settings}>
        <small>{t.settings.atOnce}</small>
      </Heading>
      <Loaded from={config}>{(found) => <General {...found} />}</Loaded>
      <Panel title={t.settings.instructions}>
        <Loaded from={useTool('instructions_get')}>{(found) => <Instructions {...found} />}</Loaded>
      </Panel>
      {config.value && <Sections {...config.value} />}
    </>
  );
}
