import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    stop: 'Stop',
    working: 'Working…',
    arguments: 'What follows the command',
    notAccepted: 'That did not reach farhand. Try again.',
    tooBig: (name: string, megabytes: number) => `${name} is over Discord's limit of ${megabytes} MB for a file.`,
    fileGone: (name: string) => `Discord no longer has ${name}. Send it again.`,
    noThreadHere: 'A Discord bot can start a thread only in a server. Ask again in one of its channels.',
    needsContent:
      'Discord shows this bot only messages that mention it. In the Developer Portal, open Bot, switch on Message Content Intent, then restart farhand.',
  },
  zh: {
    stop: '停止',
    working: '处理中…',
    arguments: '命令的参数',
    notAccepted: 'farhand 没有收到，请重试。',
    tooBig: (name, megabytes) => `${name} 超过了 Discord 单个文件 ${megabytes} MB 的上限。`,
    fileGone: (name) => `Discord 上已没有 ${name}，请重新发送。`,
    noThreadHere: 'Discord 机器人只能在服务器里创建子区，请到服务器的频道里再试。',
    needsContent:
      'Discord 只让这个机器人看到提及它的消息。请在 Developer Portal 的 Bot 页面开启 Message Content Intent，然后重启 farhand。',
  },
});
