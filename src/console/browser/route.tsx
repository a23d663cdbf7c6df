import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';

/** An address is `/console/BOT/PAGE?open=THING`, so that every view can be bookmarked. */
export function here() {
  const [, , bot = '', page = ''] = location.pathname.split('/');
  return { bot, page, open: new URLSearchParams(location.search).get('open') ?? undefined };
}

export const pathTo = (page: string, open?: string, bot = here().bot): string =>
  `/console/${bot}/${page}${open ? `?${new URLSearchParams({ open })}` : ''}`;

export function go(path: string): void {
  history.pushState(null, '', path);
  dispatchEvent(new Event('popstate'));
}

export function useRoute(): ReturnType<typeof here> {
  const [route, setRoute] = useState(here);
  useEffect(() => addEventListener('popstate', () => setRoute(here())), []);
  return route;
}

export function Link(props: { to: string; class?: string; current?: boolean; children: ComponentChildren }) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(props.to);
  };
  return (
    <a href={props.to} class={props.class} aria-current={props.current ? 'page' : undefined} onClick={follow}>
      {props.children}
    </a>
  );
}
