import { defineTexts } from '../../core/texts.ts';

export const machineTexts = defineTexts({
  en: {
    lost: (machine: string, words: string) =>
      `⚠️ Losing ${machine} interrupted “${words}”. It may have changed things, so it was not run again.`,
    unreachable: (machine: string) => `Not run: ${machine} cannot be reached. Continue later, or pick a /machine.`,
    nowhere: (engine: string) => `Not run: no machine that has ${engine} can be reached. See /machine.`,
    onHub: (engine: string) => `No worker offers ${engine}, so this chat runs on the hub. /machine moves it.`,
  },
  zh: {
    lost: (machine, words) => `⚠️ 与 ${machine} 失去联系，“${words}”被中断。它可能已做了改动，因此没有重新运行。`,
    unreachable: (machine) => `未运行：无法连接 ${machine}。请稍后继续，或用 /machine 换一台。`,
    nowhere: (engine) => `未运行：没有可连接且装有 ${engine} 的机器。请查看 /machine。`,
    onHub: (engine) => `没有工作机提供 ${engine}，本会话将在主机上运行。可用 /machine 切换。`,
  },
});
