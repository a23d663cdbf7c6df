import type { ComponentChildren } from 'preact';
import { Icon } from './icons.tsx';
import { Link, pathTo } from './route.tsx';
import { t } from './texts/index.ts';

/** A list beside what is open in it. A phone shows one or the other. */
export const Split = (props: {
  label: string;
  list: ComponentChildren;
  opened: boolean;
  children: ComponentChildren;
}) => (
  <div class={`split ${props.opened ? 'opened' : ''}`}>
    <nav class="panel" aria-label={props.label}>
      {props.list}
    </nav>
    <div class="stack">{props.children}</div>
  </div>
);

export const Back = ({ page }: { page: string }) => (
  <Link class="back" to={pathTo(page)}>
    <Icon name="back" />
    <span class="unseen">{t.back}</span>
  </Link>
);
