import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Reading } from './calling.ts';
import { fromNow, moment } from './format.ts';
import { Icon, type IconName } from './icons.tsx';
import { t } from './texts/index.ts';

/** The pieces that pages are laid out with. */

interface Parent {
  children?: ComponentChildren;
}

export const Heading = ({ title, children }: Parent & { title: string }) => (
  <header class="heading">
    <h1>{title}</h1>
    {children}
  </header>
);

export const Panel = ({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) => (
  <section class="panel" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
);

/** A line of a list: a title over a detail, and whatever can be done with it. */
export const Row = ({ title, detail, children }: Parent & { title: ComponentChildren; detail?: ComponentChildren }) => (
  <div class="row">
    <div class="words">
      <div>{title}</div>
      {detail && <small>{detail}</small>}
    </div>
    {children && <div class="actions">{children}</div>}
  </div>
);

export const Empty = ({ icon, says: [title, hint] }: { icon?: IconName; says: string[] }) => (
  <div class="empty">
    {icon && <Icon name={icon} />}
    <strong>{title}</strong>
    {hint && <p>{hint}</p>}
  </div>
);

const TONES = new Map(
  Object.entries({
    good: ['connected', 'running', 'active', 'done', 'answered', 'posted', 'owner', 'live', 'online'],
    warning: ['connecting', 'paused', 'review', 'high', 'missed', 'interrupted', 'draining', 'waiting'],
    danger: ['failed', 'blocked', 'urgent', 'broken', 'signedOut', 'offline', 'incompatible'],
  }).flatMap(([tone, states]) => states.map((state) => [state, tone])),
);

export const toneOf = (state = ''): string => TONES.get(state) ?? '';

export const Badge = ({ state, children }: Parent & { state?: string }) => (
  <span class={`badge ${toneOf(state)}`}>{children}</span>
);

export const When = ({ at }: { at: string | number }) => <time title={moment(at)}>{fromNow(at)}</time>;

export const Figures = ({ figures }: { figures: [label: string, value: string][] }) => (
  <dl class="figures">
    {figures.map(([label, value]) => (
      <div key={label}>
        <dt>{label}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

export function Loaded<Value>({ from, children }: { from: Reading<Value>; children(value: Value): ComponentChildren }) {
  if (from.value) return <>{children(from.value)}</>;
  if (!from.problem) return <div class="loading" role="status" aria-label={t.loading} />;
  return (
    <div class="empty problem" role="alert">
      <p>{from.problem}</p>
      <button type="button" onClick={from.retry}>
        {t.retry}
      </button>
    </div>
  );
}

export function Dialog({ title, onClose, children }: Parent & { title: string; onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>('[data-first]')?.focus();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <button type="button" class="plain" aria-label={t.close} onClick={onClose}>
          <Icon name="close" />
        </button>
      </header>
      {children}
    </dialog>
  );
}
