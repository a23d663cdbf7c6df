import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    empty: (name: string) => `${name} is empty, and chat platforms refuse empty files.`,
    tooBig: (name: string) => `${name} is larger than 2 GB. Split it, or share it another way.`,
    notDelivered: (name: string, why: string) => `${name} was not delivered: ${why}`,
    nothing: 'Give a message, images or files.',
    message: 'The message',
  },
  zh: {
    empty: (name) => `${name} 是空文件，聊天平台不接受空文件。`,
    tooBig: (name) => `${name} 超过 2 GB。请拆分，或用其他方式分享。`,
    notDelivered: (name, why) => `${name} 未送达：${why}`,
    nothing: '请提供消息、图片或文件。',
    message: '消息',
  },
});
