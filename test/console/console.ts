import { DESKTOP } from '../support/browser.ts';

export const PAGES = {
  overview: ['Overview', '总览'],
  conversations: ['Conversations', '对话'],
  board: ['Board', '看板'],
  schedules: ['Schedules', '定时任务'],
  usage: ['Usage', '用量'],
  memory: ['Memory', '记忆'],
  access: ['Access', '访问权限'],
  settings: ['Settings', '设置'],
  tools: ['Tools', '工具'],
};

/** A browser signed in by `farhand console`. It says yes to every confirmation, and keeps their words in `asked`. */
export async function openConsole(browser, hub, device: object = DESKTOP, bot = 'default') {
  const { stdout } = await hub.cli(['console', '--bot', bot]);
  const { page, problems } = await browser.open(stdout.trim(), device);
  const asked: string[] = [];
  page.on('dialog', (dialog) => {
    asked.push(dialog.message());
    dialog.accept();
  });
  const region = (name) => page.getByRole('region', { name, exact: true });
  return {
    page,
    problems,
    asked,
    region,
    async visit(name) {
      await page.locator(`#pages a[href$="/${name}"]`).click();
      await page.locator(`main.${name}:not(:has(.loading))`).waitFor();
    },
    see: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    gone: (text, within = page) => within.getByText(text).first().waitFor({ state: 'detached' }),
    press: (name, within = page) => within.getByRole('button', { name, exact: true }).first().click(),
    field: (name, within = page) =>
      within.getByLabel(name, { exact: true }).and(page.locator('input, select, textarea')),
  };
}
