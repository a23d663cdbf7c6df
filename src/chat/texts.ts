import { defineTexts } from '../core/texts.ts';

export const chatTexts = defineTexts({
  en: {
    pair: (command: string, minutes: number) =>
      `This bot is private. To get in, run this on its computer within ${minutes} minutes, or ask its owner to:\n\n${command}`,
    groupNotAllowed: 'This group is not allowed yet. Send /group allow to let the bot work here.',
    groupsOff: 'The bot is silent in all groups. Send /group on to change that.',
    ownersOnly: 'Only an owner can do that.',
    notAllowed: 'You have no access to this bot.',
    staleButton: 'This button is no longer active.',
    unknownCommand: (name: string) => `There is no command /${name}. /help lists them.`,
    sendAsText: 'Send as text',
    commandInterrupted: (command: string) => `⚠️ A restart interrupted ${command}. It was not run again.`,
    stoppedOnFullDisk: (words: string) => `⏹ “${words}” was stopped while the disk was full.`,
    unreadable: (why: string) => `⚠️ This message could not be taken in: ${why}`,
    emptyMessage: 'I found nothing in this message that I can read.',
    recalled: 'The recalled message was taken out of the queue.',
    downloadFailed: (name: string, why: string) => `Could not fetch ${name}: ${why}`,
    configBroken: (why: string) =>
      `⚠️ An edit of the settings was not applied, and the last good ones still hold.\n\n${why}`,
    configWidened: (keys: string) => `🔓 An edit of config.json widened rights: ${keys}.`,
  },
  zh: {
    pair: (command, minutes) =>
      `这是私人机器人。如需使用，请在 ${minutes} 分钟内在它所在的电脑上运行以下命令，或请所有者运行：\n\n${command}`,
    groupNotAllowed: '本群尚未被允许。发送 /group allow 让机器人在这里工作。',
    groupsOff: '机器人在所有群里都已静默。发送 /group on 开启。',
    ownersOnly: '只有所有者可以这样做。',
    notAllowed: '你没有使用此机器人的权限。',
    staleButton: '这个按钮已失效。',
    unknownCommand: (name) => `没有 /${name} 这个命令。用 /help 查看全部命令。`,
    sendAsText: '作为文字发送',
    commandInterrupted: (command) => `⚠️ ${command} 因重启而中断，没有重新执行。`,
    stoppedOnFullDisk: (words) => `⏹ 磁盘已满期间，“${words}”已被停止。`,
    unreadable: (why) => `⚠️ 无法处理这条消息：${why}`,
    emptyMessage: '这条消息里没有我能读取的内容。',
    recalled: '已撤回的消息已从队列中移除。',
    downloadFailed: (name, why) => `无法获取 ${name}：${why}`,
    configBroken: (why) => `⚠️ 配置的修改未生效，仍在使用上一份有效配置。\n\n${why}`,
    configWidened: (keys) => `🔓 config.json 的修改扩大了权限：${keys}。`,
  },
});
