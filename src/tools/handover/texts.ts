import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    continueOn: (engine: string) => `Continue on ${engine}`,
    retryAtReset: 'Retry at reset',
    movedTo: (engine: string) => `↪️ Continuing on ${engine}.`,
    wayBack: (engine: string) => `/engine ${engine} goes back.`,
    retryPlanned: (when: string) => `⏰ I will try again ${when}.`,
    cancelRetry: 'Cancel the retry',
    retryCancelled: 'It will not be tried again.',
    retrying: (words: string) => `⏰ The limit has reset. Trying “${words}” again.`,
    retryDropped: (words: string) => `“${words}” was not tried again: a new session has been started since.`,
    nothingWaits: 'That turn no longer waits for a usage limit.',
    noResetTime: 'The engine did not say when its limit resets. Send /continue later.',
    cannotTakeOver: (engine: string) => `${engine} cannot take this turn over. /engine shows the engines.`,
  },
  zh: {
    continueOn: (engine) => `用 ${engine} 继续`,
    retryAtReset: '重置后重试',
    movedTo: (engine) => `↪️ 改用 ${engine} 继续。`,
    wayBack: (engine) => `用 /engine ${engine} 切换回去。`,
    retryPlanned: (when) => `⏰ 将在 ${when} 重试。`,
    cancelRetry: '取消重试',
    retryCancelled: '不会再重试。',
    retrying: (words) => `⏰ 用量限制已重置，正在重试“${words}”。`,
    retryDropped: (words) => `没有重试“${words}”：之后已开始了新会话。`,
    nothingWaits: '这个任务已不在等待用量限制重置。',
    noResetTime: '引擎没有说明何时重置。请稍后发送 /continue。',
    cannotTakeOver: (engine) => `${engine} 无法接手这个任务。用 /engine 查看可用引擎。`,
  },
});
