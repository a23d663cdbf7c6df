import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    working: 'Working…',
    thinking: 'Thinking',
    stop: 'Stop',
    ended: 'This turn has ended.',
    steps: (count: number) => (count === 1 ? '1 step' : `${count} steps`),
    typeInstead: 'Reply with:',
    mentionAndType: 'Mention me and write:',
    pressFailed: 'That did not go through. Press again.',
    staleButton: 'This button no longer works.',
    scopeMissing: (scope: string, link: string, json: string) =>
      `The Lark app lacks the scope ${scope}. Import this at ${link} and publish a new version: ${json}`,
    quotaSpent: "This month's Lark API quota is used up. It resets on the 1st; an admin can raise it.",
    notInMeetingBeta: "Bots in meetings are a limited beta, and this app is not in it. Ask Lark's support for access.",
    threadGone: 'A thread that I was answering in is gone, so its messages continue here.',
    fileTooBig: (name: string, megabytes: number) => `${name} is over Lark's limit of ${megabytes} MB.`,
    fileEmpty: (name: string) => `${name} is empty, and Lark takes no empty files.`,
    noFilesHere: 'Files cannot be posted in a comment or a meeting. Ask for it in a chat.',
  },
  zh: {
    working: '处理中…',
    thinking: '思考',
    stop: '停止',
    ended: '本轮已结束。',
    steps: (count) => `${count} 个步骤`,
    typeInstead: '请回复：',
    mentionAndType: '请 @我 并输入：',
    pressFailed: '操作未成功，请再点一次。',
    staleButton: '此按钮已失效。',
    scopeMissing: (scope, link, json) => `飞书应用缺少权限 ${scope}。请在 ${link} 导入以下内容并发布新版本：${json}`,
    quotaSpent: '本月的飞书 API 调用额度已用完，每月 1 日重置；管理员可以提升额度。',
    notInMeetingBeta: '机器人入会仍在灰度测试，此应用不在名单内。请向飞书申请开通。',
    threadGone: '我正在回复的话题已不存在，后续消息会发在这里。',
    fileTooBig: (name, megabytes) => `${name} 超过了飞书 ${megabytes} MB 的上限。`,
    fileEmpty: (name) => `${name} 是空文件，飞书不接受空文件。`,
    noFilesHere: '评论和会议中无法发送文件，请在聊天中索取。',
  },
});

export type Words = (typeof texts)['en'];
