import { defineTexts } from '../../core/texts.ts';

export const texts = defineTexts({
  en: {
    noPeers:
      'This bot has no peers. Put "bus": {"peers": "*"} in the config.json of each bot, or send /mini here NAME in a group’s topics.',
    unknownPeer: (name: string, known: string) =>
      `There is no peer "${name}". ${known ? `Ask one of: ${known}.` : 'Send /bus to see how to add one.'}`,
    oneSided: (refuser: string, other: string) =>
      `${refuser} does not allow ${other}. Add "${other}" to bus.peers in the config.json of ${refuser}.`,
    notRunning: (name: string) => `${name} is not running. See: farhand doctor --bot ${name}`,
    askedSelf: (name: string) => `${name} is the one asking. Name another peer.`,
    loop: (name: string) => `This request came through ${name}, so asking it would be a loop. Answer without it.`,
    tooDeep: (name: string, limit: number) =>
      `Asking ${name} would pass the limit of ${limit} hops (bus.maxDepth). Answer without it.`,
    waitsForYou: (name: string) => `${name} is waiting for this conversation. Finish here, then ask again.`,
    busy: (name: string) => `${name} is still busy with other work. Try again later, or send /stop there.`,
    topicGone: (name: string) => `The topic ${name} is deleted or closed. Reopen it, or send /mini rm ${name}`,
    askedHere: (asker: string, words: string) => `📨 ${asker} asks: ${words}`,
    noChain: {
      bots: 'No chain is set. List its bots under bus.chain in config.json.',
      topics: 'No other topic has a name. Send /mini here NAME in each.',
    },
    noVerifier: {
      bots: 'No verifier is set. Name a bot under bus.verifier in config.json.',
      topics: 'No verifier is set. Send /mini verifier NAME.',
    },
    noRole: {
      bots: (roles: string) => `The crew has nobody for: ${roles}. Name a bot for each under bus.crew.roles.`,
      topics: (roles: string) => `The crew has nobody for: ${roles}. Send /mini role ROLE TOPIC for each.`,
    },
    unknownCrew: (name: string, known: string) => `There is no crew "${name}". Use one of: ${known}.`,
    noList: (name: string) => `${name} gave no usable JSON list in two tries. Try again, or reword the request.`,

    notATopic: 'Send this inside a topic or thread of a group.',
    badName: 'A name is one word of at most 40 letters, digits, - or _.',
    nameTaken: (name: string) => `Another topic is called ${name}. Pick another name, or send /mini rm ${name}`,
    tooManyTopics: (limit: number) => `A group can name ${limit} topics. Remove one with /mini rm NAME.`,
    unknownTopic: (name: string) => `No topic is called "${name}". See /mini status, or send /mini here NAME in one.`,
    noTopics: 'No topic has a name yet. Send /mini here NAME in each one that should be a peer.',
    topicsTitle: '**Topics**',
    thisTopic: '(this one)',
    miniUsage:
      '/mini here NAME\n/mini status\n/mini rm NAME\n/mini order NAMES\n/mini parallel NAMES\n/mini verifier NAME\n/mini role ROLE NAME\n/mini ask NAME PROMPT\n/mini fan|chain|verify|crew PROMPT',
    usage: { ask: 'NAME PROMPT', fan: 'PROMPT', chain: 'PROMPT', verify: 'PROMPT', crew: '[CREW] PROMPT' },

    peersTitle: '**Peers**',
    runsTitle: '**Runs**',
    kinds: { bot: 'bot', topic: 'topic' },
    states: {
      running: 'running',
      done: 'done',
      incomplete: 'incomplete',
      stopped: 'stopped',
      orphaned: 'interrupted',
      interrupted: 'interrupted',
    },
    busUsage: '/bus show|stop|continue NUMBER',
    noRun: (id: number) => `You have no run #${id} here. Send /bus to list them.`,
    stillRunning: (id: number) => `Run #${id} is still going.`,
    notUnderWay: (id: number) => `Run #${id} has already ended.`,
    nothingLeft: (id: number) => `Run #${id} has nothing to continue.`,
    nothingFinished: 'No stage of that run has finished.',
    stopped: 'Stopped. Finished stages are kept.',
    kept: (id: number) => `The finished stages of run #${id} are kept.`,
    interrupted: (finished: number) =>
      `A restart interrupted this run. Finished stages kept: ${finished}. Continuing asks for the rest again.`,
    noText: '_No text._',
    passed: '✅ **The review passed**',
    notPassed: '⚠️ **The review did not pass**',
    stopButton: '⏹ Stop',
    continueButton: 'Continue',
    showButton: 'Show the work',
  },
  zh: {
    noPeers:
      '这个机器人还没有协作者。请在每个机器人的 config.json 中加入 "bus": {"peers": "*"}，或在群话题中发送 /mini here 名称。',
    unknownPeer: (name, known) =>
      `没有名为“${name}”的协作者。${known ? `可以询问：${known}。` : '发送 /bus 查看如何添加。'}`,
    oneSided: (refuser, other) =>
      `${refuser} 未允许 ${other}。请把 "${other}" 加入 ${refuser} 的 config.json 的 bus.peers。`,
    notRunning: (name) => `${name} 没有在运行。请查看：farhand doctor --bot ${name}`,
    askedSelf: (name) => `${name} 就是提问方。请指定其他协作者。`,
    loop: (name) => `这个请求经由 ${name} 而来，再问它会形成循环。请自行回答。`,
    tooDeep: (name, limit) => `询问 ${name} 会超过 ${limit} 层的上限（bus.maxDepth）。请自行回答。`,
    waitsForYou: (name) => `${name} 正在等待当前对话。请先完成这里，再询问它。`,
    busy: (name) => `${name} 仍在处理其他任务。请稍后再试，或在那里发送 /stop。`,
    topicGone: (name) => `话题 ${name} 已删除或关闭。请重新开启，或发送 /mini rm ${name}`,
    askedHere: (asker, words) => `📨 ${asker} 询问：${words}`,
    noChain: {
      bots: '还没有设置处理顺序。请在 config.json 的 bus.chain 中列出机器人。',
      topics: '其他话题都还没有名称。请在每个话题中发送 /mini here 名称。',
    },
    noVerifier: {
      bots: '还没有设置审核者。请在 config.json 的 bus.verifier 中指定机器人。',
      topics: '还没有设置审核者。请发送 /mini verifier 名称。',
    },
    noRole: {
      bots: (roles) => `团队缺少角色：${roles}。请在 bus.crew.roles 中为每个角色指定机器人。`,
      topics: (roles) => `团队缺少角色：${roles}。请为每个角色发送 /mini role 角色 话题。`,
    },
    unknownCrew: (name, known) => `没有名为“${name}”的团队。可用：${known}。`,
    noList: (name) => `${name} 两次都没有给出可用的 JSON 列表。请重试，或换一种说法。`,

    notATopic: '请在群的话题中发送这条命令。',
    badName: '名称是一个词，最多 40 个字母、数字、- 或 _。',
    nameTaken: (name) => `已有话题名为 ${name}。请换一个名称，或发送 /mini rm ${name}`,
    tooManyTopics: (limit) => `一个群最多命名 ${limit} 个话题。请用 /mini rm 名称 移除一个。`,
    unknownTopic: (name) => `没有名为“${name}”的话题。请查看 /mini status，或在话题中发送 /mini here 名称。`,
    noTopics: '还没有命名的话题。请在每个要协作的话题中发送 /mini here 名称。',
    topicsTitle: '**话题**',
    thisTopic: '（当前）',
    miniUsage:
      '/mini here 名称\n/mini status\n/mini rm 名称\n/mini order 名称…\n/mini parallel 名称…\n/mini verifier 名称\n/mini role 角色 名称\n/mini ask 名称 内容\n/mini fan|chain|verify|crew 内容',
    usage: { ask: '名称 内容', fan: '内容', chain: '内容', verify: '内容', crew: '[团队] 内容' },

    peersTitle: '**协作者**',
    runsTitle: '**运行记录**',
    kinds: { bot: '机器人', topic: '话题' },
    states: {
      running: '运行中',
      done: '已完成',
      incomplete: '未完成',
      stopped: '已停止',
      orphaned: '已中断',
      interrupted: '已中断',
    },
    busUsage: '/bus show|stop|continue 编号',
    noRun: (id) => `这里没有你的运行记录 #${id}。发送 /bus 查看列表。`,
    stillRunning: (id) => `#${id} 仍在运行。`,
    notUnderWay: (id) => `#${id} 已经结束。`,
    nothingLeft: (id) => `#${id} 没有可继续的内容。`,
    nothingFinished: '这次运行还没有完成任何阶段。',
    stopped: '已停止。已完成的阶段会保留。',
    kept: (id) => `#${id} 已完成的阶段已保留。`,
    interrupted: (finished) => `这次运行因重启而中断，已保留 ${finished} 个完成的阶段。继续将重新执行其余部分。`,
    noText: '_没有文字。_',
    passed: '✅ **审核通过**',
    notPassed: '⚠️ **审核未通过**',
    stopButton: '⏹ 停止',
    continueButton: '继续',
    showButton: '查看成果',
  },
});
