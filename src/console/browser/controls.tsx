import type { ComponentChildren } from 'preact';
import { useId, useState } from 'preact/hooks';
import { t } from './texts/index.ts';

/** Runs one piece of work at a time, so that a double click does nothing twice. */
function useBusy(): [boolean, (work: () => unknown) => Promise<void>] {
  const [busy, setBusy] = useState(false);
  const run = async (work: () => unknown) => {
    if (busy) return;
    setBusy(true);
    try {
      await work();
    } finally {
      setBusy(false);
    }
  };
  return [busy, run];
}

export function Button(props: { kind?: string; confirm?: string; run(): unknown; children: ComponentChildren }) {
  const [busy, run] = useBusy();
  // A double click's second half could land on what has taken this button's place, such as the next approval.
  const press = ({ detail }: MouseEvent) =>
    detail < 2 && run(() => (!props.confirm || confirm(props.confirm)) && props.run());
  return (
    <button type="button" class={props.kind} aria-busy={busy} onClick={press}>
      {props.children}
    </button>
  );
}

interface FormProps {
  label: string;
  kind?: string;
  /** Empty fields are left out. The form is cleared only if this gives something, so a refusal loses no typing. */
  submit(values: Record<string, string>): Promise<unknown>;
  children: ComponentChildren;
}

export function Form({ label, kind, submit, children }: FormProps) {
  const [busy, run] = useBusy();
  const send = (event: Event) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const values: Record<string, string> = {};
    new FormData(form).forEach((value, name) => {
      if (String(value).trim()) values[name] = String(value);
    });
    void run(async () => (await submit(values)) && form.reset());
  };
  return (
    <form class={kind} onSubmit={send}>
      {children}
      <button type="submit" class={kind === 'inline' ? undefined : 'primary'} aria-busy={busy}>
        {label}
      </button>
    </form>
  );
}

const optionsOf = (options: Record<string, string>, initial?: string) =>
  Object.entries(options).map(([value, label]) => (
    <option key={value} value={value} selected={value === initial}>
      {label}
    </option>
  ));

export const asOptions = (values: readonly string[]): Record<string, string> =>
  Object.fromEntries(values.map((value) => [value, value]));

interface FieldProps {
  label: string;
  name: string;
  hint?: string;
  initial?: string;
  required?: boolean;
  /** Takes the focus when its dialog opens. */
  first?: boolean;
  rows?: number;
  options?: Record<string, string>;
}

/** The browser holds what is typed: a field follows `initial` only until somebody edits it. */
export function Field({ label, name, hint, initial, required, first, rows, options }: FieldProps) {
  const id = useId();
  const common = { id, name, required, 'data-first': first };
  const typed = { ...common, defaultValue: initial ?? '', placeholder: hint, autocomplete: 'off' };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...common}>{optionsOf(options, initial)}</select>
      ) : rows ? (
        <textarea {...typed} rows={rows} />
      ) : (
        <input {...typed} />
      )}
    </div>
  );
}

interface ChoiceProps<Value extends string> {
  label: string;
  value: Value;
  options: Record<Value, string>;
  pick(value: NoInfer<Value>): unknown;
}

/** It shows `value`, which the hub gave: a pick that was refused goes back by itself. */
export function Select<Value extends string>({ label, value, options, pick }: ChoiceProps<Value>) {
  const [picked, setPicked] = useState<Value>();
  const change = async (event: Event) => {
    const chosen = (event.currentTarget as HTMLSelectElement).value as Value;
    setPicked(chosen);
    await pick(chosen);
    setPicked(undefined);
  };
  return (
    <select aria-label={label} value={picked ?? value} onChange={change}>
      {optionsOf(Object.hasOwn(options, value) ? options : { [value]: value, ...options })}
    </select>
  );
}

export const Segments = <Value extends string>({ label, value, options, pick }: ChoiceProps<Value>) => (
  <fieldset class="segments" aria-label={label}>
    {(Object.keys(options) as Value[]).map((each) => (
      <button key={each} type="button" aria-pressed={each === value} onClick={() => pick(each)}>
        {options[each]}
      </button>
    ))}
  </fieldset>
);

export const Search = ({ value, change }: { value: string; change(value: string): void }) => (
  <input
    type="search"
    aria-label={t.search}
    placeholder={t.search}
    maxLength={200}
    value={value}
    onInput={(event) => change(event.currentTarget.value)}
  />
);
