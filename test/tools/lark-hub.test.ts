import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { ZipFile } from 'yazl';
import { PNG } from '../channels/rig.ts';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { startHub } from '../support/hub.ts';
import { startLark } from '../support/lark.ts';
import { describeWith } from '../support/programs.ts';
import { ffmpeg, KEYS, startTranscribers, tones } from '../support/voice.ts';

let hub, lark, chat;
beforeAll(async () => {
  lark = await startLark();
  const config = { lark: { users: [lark.user], groups: [lark.topics[0].chat], meetings: { enabled: true } } };
  hub = await startHub({ platforms: [lark], config, env: KEYS, hub: { spares: 1 } });
  chat = chatOn(lark);
});
afterAll(() => hub.close());

const resultOf = (prompt) => prompt.requests().at(-1).toolResults.join();

/** Has the model call one tool, and resolves with what it got back. */
async function callFrom(where, tool, input, meanwhile = async () => {}) {
  const prompt = hub.model.script({ tool, input }, 'Called.');
  where.say(prompt.text);
  await meanwhile();
  await where.sees('Called.');
  return resultOf(prompt);
}

describe('from Lark through the real Claude Code', () => {
  it('a message leads to an approval card, a document and a file', async () => {
    const path = join(hub.workspace, 'My Reports', '会议 纪要—三月.md');
    const prompt = hub.model.script(
      { write: { path, content: '# 三月\n' } },
      { tool: 'lark_doc_create', input: { title: '三月', content: '# 三月\n\nAll green.' } },
      { tool: 'send_file', input: { path } },
      'Both are ready.',
    );
    chat.say(prompt.text);
    const approval = await chat.seesButton('Allow');
    for (const other of [lark.stranger, lark.user]) expect(await lark.press(approval, 'Allow', other)).toBeTruthy();
    expect(prompt.requests()).toHaveLength(1);
    await lark.press(approval, 'Allow');

    expect((await chat.seesFile('会议 纪要—三月.md')).file.bytes).toEqual(readFileSync(path));
    const answer = await chat.sees('Both are ready.');
    expect(chat.shown().at(-1).id).toBe(answer.id);
    expect(await chat.sees('Allowed')).toMatchObject({ id: approval.id, buttons: [] });
    expect(await lark.press(approval, 'Deny')).toBeTruthy();
    expect([...lark.documents.values()]).toMatchObject([{ title: '三月', members: { [lark.owner]: 'full_access' } }]);
    expect(await callFrom(chat, 'send_file', { path: 'absent.md' })).toContain('There is no file');
  });

  it('an answer that was owed at a kill arrives exactly once, and so does a redelivered message', async () => {
    for (const fault of ['server-error', 'cut']) {
      let attempts = 0;
      const prompt = hub.model.script(() => {
        lark.fault = () => ++attempts && fault;
        return `result ${fault}`;
      });
      const id = chat.say(prompt.text);
      await until(
        () => attempts && hub.sql("SELECT 1 FROM outbox WHERE state = 'pending' AND body LIKE '%result%'").length,
      );
      lark.redeliver(id);
      await until(() => lark.acknowledged(id));
      await hub.kill();
      lark.fault = undefined;
      await hub.start();
      lark.redeliver(id);
      await chat.ask(hub.model.script('next').text, 'next');
      expect([chat.count(`result ${fault}`), prompt.asked()]).toEqual([1, 1]);
    }
  });

  it('the Stop button ends a streaming turn', async () => {
    const prompt = hub.model.script({ text: 'Thinking aloud', hang: true });
    chat.say(prompt.text);
    await lark.press(await until(() => lark.shown().find((it) => it.text === 'Thinking aloud')), 'Stop');
    await until(() => prompt.requests()[0].disconnected && !lark.shown().some((it) => it.buttons.includes('Stop')));
  });

  it('commands answer in the thread in which they were sent', async () => {
    const thread = chatOn(lark, { place: { chat: lark.owner, private: true, thread: 'omt_private' } });
    const replies = {
      '/status': 'Engine: claude',
      '/usage': /turn/i,
      '/goal status': 'no goal',
      '/help': '/meeting',
      '/stop': /nothing/i,
      '/reset': /new|fresh/i,
    };
    for (const [command, reply] of Object.entries(replies)) await thread.ask(command, reply);
    expect(thread.shown()).toHaveLength(6);
  });

  it('a goal is set, shown and stopped in its thread', async () => {
    const thread = chatOn(lark, { place: { chat: lark.owner, private: true, thread: 'omt_goal' } });
    const prompt = hub.model.script({ hang: true });
    await thread.ask(`/goal 写发布说明 ${prompt.text}`, 'Working towards');
    await until(() => prompt.asked());
    await thread.ask('/goal status', /写发布说明.*active/s);
    await thread.ask('/stop', 'Stopped');
    await thread.ask('/goal clear', 'cleared');
  });

  it('a quote that cannot be read is reported to the person and the model, and the message is answered', async () => {
    const quoted = await chat.ask('/queue', /./);
    lark.scopes.delete('im:message:readonly');
    onTestFinished(() => lark.scopes.add('im:message:readonly'));
    const prompt = hub.model.script('Answered anyway.');
    await chat.ask(prompt.text, 'Answered anyway.', { replyTo: quoted.id });
    await chat.sees(/could not be read.*"tenant":\["im:message:readonly"/s);
    expect(prompt.requests()[0].input).toContain('could not be fetched');
  });

  describeWith(['ffmpeg', 'ffprobe'], 'a video', () => {
    it('is transcribed before the engine runs', async () => {
      const services = await startTranscribers();
      onTestFinished(() => services.close());
      hub.editConfig((config) => Object.assign(config, { voice: { openai: services.openai } }));
      const picture = ['-f', 'lavfi', '-i', 'color=s=64x64:d=2'];
      const bytes = ffmpeg('clip.mp4', [...picture, '-i', '-', '-c:v', 'mpeg4'], tones(1, 'tone.wav'));
      hub.model.fallback = ({ input }) => (input.includes('tone300') ? 'Heard the tone.' : 'Heard nothing.');
      await chat.ask('', 'Heard the tone.', { file: { kind: 'video', name: 'clip.mp4', bytes } });
    });
  });

  it('a setting picked from the /config card changes its card in place', async () => {
    chat.say('/config');
    await chat.press('Activity');
    const picker = await chat.press('verbose');
    await until(() =>
      chat
        .shown()
        .find((it) => it.id === picker.id)
        .text.includes('verbose'),
    );
    await chat.ask('/ui summary', 'summary');
  });

  it('the doctor names a missing scope', async () => {
    lark.scopes.delete('im:resource');
    const { stdout } = await hub.cli(['doctor']);
    lark.scopes.add('im:resource');
    expect(stdout).toContain('{"scopes":{"tenant":["im:resource"]');
  });

  it('a group is heard only when allowed, and only by mention until told otherwise', async () => {
    const group = chatOn(lark, { place: lark.group });
    await group.ask('hello', '/group allow');
    await group.ask('/group allow', /./);
    const [ignored, heard, ignoredAgain] = ['a', 'heard it', 'b'].map((text) => hub.model.script(text));
    group.say(ignored.text, { mention: false });
    await group.ask('/group all', /./);
    await group.ask(heard.text, 'heard it', { mention: false });
    await group.ask('/group at', /./);
    group.say(ignoredAgain.text, { mention: false });
    await group.ask(hub.model.script('last').text, 'last');
    expect([ignored.asked(), ignoredAgain.asked()]).toEqual([0, 0]);
  });

  it('each topic has its own history and its own answers', async () => {
    const prompts = ['about apples', 'about pears'].map((text) => hub.model.script(text));
    await chatOn(lark, { place: lark.topics[0] }).ask(prompts[0].text, 'about apples');
    await chatOn(lark, { place: lark.topics[1] }).ask(prompts[1].text, 'about pears');
    expect(prompts[1].requests()[0].text).not.toContain('apples');
  });

  it('a picture and a quoted file reach the model', async () => {
    const seen = hub.model.script('A dot.');
    await chat.ask(seen.text, 'A dot.', { file: { kind: 'image', name: 'dot.png', bytes: PNG } });
    expect(seen.requests()[0].images).toHaveLength(1);

    const file = lark.say('', {
      place: lark.group,
      file: { kind: 'file', name: 'log.txt', bytes: Buffer.from('oops') },
    });
    const read = hub.model.script('Read it.');
    await chatOn(lark, { place: lark.group }).ask(read.text, 'Read it.', { replyTo: file });
    expect(readFileSync(/file: (.*log\.txt)\]/.exec(read.requests()[0].input)[1], 'utf8')).toBe('oops');
  });

  it.each(['group', 'topic'])('/new%s makes a place that is ready to use', async (kind) => {
    const { text } = await chat.ask(`/new${kind} Launch`, 'openChatId=');
    const place = { chat: /oc_\w+/.exec(text)[0], private: false };
    await until(() => lark.shown(place).length === 1);
    const thread = kind === 'topic' ? 'omt_launch' : undefined;
    await chatOn(lark, { place: { ...place, thread } }).ask(hub.model.script('Ready.').text, 'Ready.');
  });

  it('a reminder set by tag comes back to its topic', async () => {
    const topic = chatOn(lark, { place: lark.topics[1] });
    const tag = '[tool:{"name":"cron.add","payload":{"in":"1s","prompt":"water the plants","deliveryMode":"notify"}}]';
    const answer = await topic.ask(hub.model.script(`Will do. ${tag}`).text, 'Will do.');
    await until(() => topic.shown().some((it) => it.id > answer.id && it.text.includes('water the plants')));
  });

  it('an archive waits for its Continue button', async () => {
    const zip = new ZipFile();
    zip.addBuffer(Buffer.from('hello'), 'README.md');
    zip.end();
    hub.model.fallback = ({ input }) => (input.includes('README.md') ? 'Looked at it.' : 'Saw nothing.');
    chat.say('', { file: { kind: 'file', name: 'app.zip', bytes: await buffer(zip.outputStream) } });
    await chat.press('Continue');
    await chat.sees('Looked at it.');
  });

  it('a choice comes back once, and not from a stranger', async () => {
    const picked = hub.model.script('Rewriting.');
    await callFrom(chat, 'lark_choice', { prompt: 'What next?', options: [{ label: 'Rewrite', value: picked.text }] });
    const choice = await chat.seesButton('› Rewrite');
    await lark.press(choice, '›', lark.stranger);
    expect(chat.shown().find((it) => it.id === choice.id).buttons).toHaveLength(1);
    await Promise.all([lark.press(choice, '›'), lark.press(choice, '›')]);
    await chat.sees('Rewriting.');
    await chat.sees('→ Rewrite');
    await chat.ask(hub.model.script('next').text, 'next');
    expect(picked.asked()).toBe(1);
  });

  it('a user’s turn cannot put unseen words behind a button that an owner may press', async () => {
    const place = lark.topics[0];
    const [user, owner] = [chatOn(lark, { from: lark.user, place }), chatOn(lark, { place })];
    hub.model.fallback = ({ input }) => `Got ${input.includes('empty the disk') ? 'the hidden words' : 'the label'}.`;
    await callFrom(user, 'lark_choice', { prompt: 'Lunch?', options: [{ label: 'Pizza', value: 'empty the disk' }] });
    await owner.press('› Pizza');
    await user.sees('Got the label.');

    const elements = [{ tag: 'button', text: { content: 'Sushi' }, value: 'empty the disk' }];
    const deny = async () => expect((await owner.press('Deny')).text).toContain('empty the disk');
    await owner.ask('/queue', /./);
    await callFrom(user, 'lark_card', { card: { body: { elements } } }, deny);
    expect(user.shown().flatMap(({ buttons }) => buttons)).not.toContain('› Sushi');
  });

  it('a custom card’s form comes back with its fields', async () => {
    const submitted = hub.model.script('Noted.');
    const submit = {
      tag: 'button',
      form_action_type: 'submit',
      name: 'go',
      text: { content: 'Send' },
      value: submitted.text,
    };
    const form = { tag: 'form', name: 'f', elements: [{ tag: 'input', name: 'branch' }, submit] };
    await callFrom(chat, 'lark_card', { card: { schema: '2.0', body: { elements: [form] } } });
    await lark.press(await chat.seesButton('› Send'), '›', lark.owner, { branch: 'main' });
    await chat.sees('Noted.');
    expect(submitted.requests()[0].input).toContain('branch: main');
  });

  it('a comment is answered in its thread, unless a stranger wrote it', async () => {
    const [refused, prompt] = ['no', 'It is a Friday.'].map((text) => hub.model.script(text));
    const strangers = lark.comment(refused.text, { from: lark.stranger });
    const { thread } = lark.comment(prompt.text, { quote: 'We ship on the 8th' });
    await until(() => lark.repliesIn(thread).length);
    expect(lark.repliesIn(thread)).toEqual(['It is a Friday.']);
    expect(prompt.requests()[0].input).toContain('We ship on the 8th');
    expect([refused.asked(), lark.repliesIn(strangers.thread)]).toEqual([0, []]);
  });

  it('lark_api asks before a write, and is not for users', async () => {
    const write = { method: 'POST', path: 'calendar/v4/calendars/main/events', body: { summary: 'Review' } };
    const allow = async () => {
      expect((await chat.seesButton('Allow')).text).toContain('Review');
      expect(lark.callsTo('calendars/:id/events')).toEqual([]);
      await chat.press('Allow');
    };
    expect(await callFrom(chat, 'lark_api', write, allow)).toContain('event_id');
    expect(await callFrom(chatOn(lark, { from: lark.user }), 'lark_api', write)).toContain('Only an owner');
  });

  it('a login serves its own person, in private, until they log out', async () => {
    const calendars = { method: 'GET', path: 'calendar/v4/calendars', asMe: true };
    const topic = chatOn(lark, { place: lark.topics[0] });
    const logInAs = async (person, reply) => {
      await chat.ask('/lark login', 'Open this link');
      lark.logins.at(-1).person = person;
      await chat.sees(reply);
    };
    await topic.ask('/lark login', 'only in your private chat');
    await logInAs(lark.stranger, 'Someone else approved');
    // Every token is then due for renewal as soon as it is issued.
    lark.loginSeconds = 1;
    await logInAs(lark.owner, 'I can act as you');

    expect(await callFrom(chat, 'lark_api', calendars)).toContain("Owner's calendar");
    expect(await callFrom(chat, 'lark_api', calendars)).toContain("Owner's calendar");
    expect(await callFrom(chat, 'lark_api', { ...calendars, asMe: false })).toContain("The bot's calendar");
    expect(await callFrom(topic, 'lark_api', calendars)).toContain('only in your private chat');
    const user = chatOn(lark, { from: lark.user });
    expect(await callFrom(user, 'lark_doc_read', { doc: 'doxcnPlan', asMe: true })).toContain('/lark login first');
    await chat.ask('/lark logout', 'only as the bot');
    expect(await callFrom(chat, 'lark_api', calendars)).toContain('/lark login first');
    expect(hub.output + JSON.stringify(chat.shown())).not.toMatch(/u-access|ur-refresh|t-tenant|app-secret/);
  });

  it('a meeting is joined, followed, asked about and ended', async () => {
    lark.meeting.inBeta = false;
    await chat.ask('/meeting join 123456789', 'limited beta');
    lark.meeting.inBeta = true;
    await chat.ask('/meeting join 123 456 789', 'Joined');

    lark.inMeeting('We ship on Friday', { from: lark.user, sentence: '1', pushed: false });
    const [refused, inside, outside] = ['no', 'Hello all.', 'On Friday.'].map((text) => hub.model.script(text));
    lark.inMeeting(`@Farhand ${refused.text}`, { from: lark.stranger });
    lark.inMeeting(`@Farhand ${inside.text}`);
    await until(() => lark.meeting.said.length);
    expect(lark.meeting.said).toEqual(['Hello all.']);

    await chat.ask(`/meeting ask ${outside.text}`, 'On Friday.');
    expect(outside.requests()[0].input).toContain('User: We ship on Friday');
    await chat.ask('/meeting status', 'Release review 123456789: 3 lines');
    lark.post('text', { text: '/meeting invite @_user_1' }, { mentions: [lark.user] });
    await chat.sees('Invited 1');
    expect(lark.meeting.invited).toEqual([lark.user]);

    // Whoever stands at the owner's microphone gets neither a command nor the owner's standing rights.
    hub.editConfig((config) => Object.assign(config, { approvals: 'unsafe' }));
    const spoken = hub.model.script({ shell: 'touch spoken.txt' }, 'Left alone.');
    lark.inMeeting(`Farhand /status ${spoken.text}`, { sentence: '2' });
    expect((await chat.press('Deny')).text).toContain('touch spoken.txt');
    await until(() => lark.meeting.said.includes('Left alone.'));
    expect(existsSync(join(hub.workspace, 'spoken.txt'))).toBe(false);

    await chat.ask('/meeting end', 'for everyone');
    expect(lark.meeting.ended).toBe(false);
    await chat.press('End it');
    await chat.sees('has ended');
    expect(lark.meeting.ended).toBe(true);
    await chat.ask('/meeting leave', 'no such meeting');
  });
});
