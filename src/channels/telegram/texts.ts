import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    stop: 'Stop',
    typeInstead: 'Reply with one of these:',
    tooBigToSend: (name: string) => `${name} is over Telegram's limit of 50 MB. Split it or compress it.`,
    emptyFile: (name: string) => `${name} is empty, and Telegram does not accept empty files.`,
    tooBigToFetch: (name: string) =>
      `${name} is over the 20 MB that Telegram hands to a bot. Send it in smaller parts, or send a link.`,
    cannotFetch: (name: string, reason: string) => `Could not get ${name} from Telegram (${reason}). Send it again.`,
    cannotMakeTopic: (reason: string) =>
      `Could not make a topic (${reason}). In a group, turn on Topics and make me an admin who may manage them. ` +
      'For a private chat, turn on Threaded Mode in @BotFather.',
    privacy: {
      mentions: 'Privacy mode is on, so I get commands and replies here, but not plain @mentions.',
      all: 'Privacy mode is on, so I get only commands and replies here.',
      fix: 'Make me a group admin, or send /setprivacy to @BotFather, choose Disable, and add me to the group again.',
    },
    badToken: {
      detail: 'Telegram does not accept the bot token.',
      fix: 'Get the token from @BotFather and run `farhand setup telegram`.',
    },
    webhook: {
      detail: "This bot's messages go to a webhook.",
      fix: 'Run `farhand setup telegram`, which removes the webhook, or make another bot.',
    },
    rival: {
      detail: "Another program is reading this bot's messages.",
      fix: 'Stop it, or give each program a bot of its own.',
    },
    unreachable: (reason: string) => ({
      detail: `Cannot reach Telegram (${reason}).`,
      fix: 'Check the network, or set "telegram.proxy" in config.json.',
    }),
    cannotStore: (reason: string) => `Messages are waiting at Telegram because they cannot be stored: ${reason}`,
  },
  zh: {
    stop: '停止',
    typeInstead: '请回复以下任一项：',
    tooBigToSend: (name) => `${name} 超过了 Telegram 的 50 MB 上限。请拆分或压缩后再发。`,
    emptyFile: (name) => `${name} 是空文件，Telegram 不接受空文件。`,
    tooBigToFetch: (name) => `${name} 超过了 Telegram 机器人 20 MB 的下载上限。请拆分后发送，或发送链接。`,
    cannotFetch: (name, reason) => `无法从 Telegram 获取 ${name}（${reason}）。请重新发送。`,
    cannotMakeTopic: (reason) =>
      `无法创建话题（${reason}）。群组请开启话题，并把我设为可管理话题的管理员；私聊请在 @BotFather 中开启 Threaded Mode。`,
    privacy: {
      mentions: '隐私模式已开启，我在群里能收到命令和回复，但收不到普通的 @提及。',
      all: '隐私模式已开启，我在群里只能收到命令和回复。',
      fix: '请把我设为群管理员；或向 @BotFather 发送 /setprivacy，选择 Disable，再把我重新拉进群。',
    },
    badToken: {
      detail: 'Telegram 不接受这个机器人令牌。',
      fix: '请从 @BotFather 获取令牌，再运行 `farhand setup telegram`。',
    },
    webhook: {
      detail: '这个机器人的消息被发往了 webhook。',
      fix: '运行 `farhand setup telegram` 可移除 webhook，也可以另建一个机器人。',
    },
    rival: {
      detail: '另一个程序正在读取这个机器人的消息。',
      fix: '请停止它，或让每个程序使用各自的机器人。',
    },
    unreachable: (reason) => ({
      detail: `无法连接 Telegram（${reason}）。`,
      fix: '请检查网络，或在 config.json 中设置 "telegram.proxy"。',
    }),
    cannotStore: (reason) => `消息无法保存，暂时留在 Telegram：${reason}`,
  },
});

export type Texts = (typeof texts)['en'];
