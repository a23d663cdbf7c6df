import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    fetching: (name: string) => `Fetching ${name}`,
    notFetched: (name: string, reason: string) => `${name} did not reach the agent. ${reason}`,
    notExpanded: (reason: string) => `Part of your message could not be read, so the agent will not see it. ${reason}`,
    tooBig: (megabytes: number) => `A file can be at most ${megabytes} MB.`,
    stalled: 'The download stalled. Send it again.',
    diskFull: 'The disk is full. Free some space and send it again.',
    channelGone: 'Its channel is not running. Send it again.',
    savedAs: (path: string) => `Saved as ${path}`,
    onlyTyped: 'A terminal takes only typed text, so nothing was run.',
  },
  zh: {
    fetching: (name) => `正在获取 ${name}`,
    notFetched: (name, reason) => `${name} 未能交给智能体。${reason}`,
    notExpanded: (reason) => `消息中有一部分无法读取，智能体看不到它。${reason}`,
    tooBig: (megabytes) => `文件最大为 ${megabytes} MB。`,
    stalled: '下载停滞。请重新发送。',
    diskFull: '磁盘已满。请清理空间后重新发送。',
    channelGone: '该渠道未在运行。请重新发送。',
    savedAs: (path) => `已保存为 ${path}`,
    onlyTyped: '终端只接受输入的文字，因此没有执行任何内容。',
  },
});
