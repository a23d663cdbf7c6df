import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    states: { online: 'online', draining: 'draining', offline: 'offline', incompatible: 'of another version' },
    here: (machine: string) => `🖥 This chat runs on **${machine}**.`,
    nowhereYet: '🖥 This chat’s next message picks the least loaded machine.',
    ownMachine: 'the hub’s own computer',
    load: (turns: number, capacity: number) => `${turns}/${capacity} busy`,
    moved: 'The next session is told the thread so far. Files stay where they were.',
    continueOn: (machine: string) => `Continue on ${machine}`,
    unknown: (name: string) => `No worker is called ${name}. /machine and "farhand worker list" show them.`,
  },
  zh: {
    states: { online: '在线', draining: '排空中', offline: '离线', incompatible: '版本不兼容' },
    here: (machine) => `🖥 本会话运行在 **${machine}** 上。`,
    nowhereYet: '🖥 本会话的下一条消息会选择负载最低的机器。',
    ownMachine: '主机本身',
    load: (turns, capacity) => `占用 ${turns}/${capacity}`,
    moved: '新会话会得知此前的对话。文件仍留在原来的机器上。',
    continueOn: (machine) => `在 ${machine} 上继续`,
    unknown: (name) => `没有名为 ${name} 的工作机。可用 /machine 或 "farhand worker list" 查看。`,
  },
});
