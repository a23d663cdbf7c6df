import { useEffect, useRef, useState } from 'preact/hooks';

interface Notice {
  text: string;
  tone?: 'danger';
}

let show = (_notice?: Notice) => {};

export const toast = (text: string, tone?: Notice['tone']): void => show({ text, tone });

/** A popover, so that it shows above an open dialog too. */
export function Toast() {
  const [notice, setNotice] = useState<Notice>();
  const element = useRef<HTMLParagraphElement>(null);
  show = setNotice;
  useEffect(() => {
    element.current?.togglePopover(false);
    if (!notice) return;
    element.current?.togglePopover(true);
    const timer = setTimeout(() => setNotice(undefined), notice.tone ? 10_000 : 3000);
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <p ref={element} id="toast" class={notice?.tone} popover="manual" role="alert">
      {notice?.text}
    </p>
  );
}
