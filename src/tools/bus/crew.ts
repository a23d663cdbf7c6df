import type * as z from 'zod';
import { FarhandError } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import type { ToolContext } from '../capability.ts';
import { type BusConfig, type Crew, configOf, PLACEHOLDER, type Stage } from './config.ts';
import { crewsOf } from './crews.ts';
import { withRun } from './lifecycle.ts';
import { lineupOf, type Peer, selfOf } from './peers.ts';
import { LIST_FORMAT, listIn, passes, VERDICT_FORMAT } from './replies.ts';
import type { Result, Run } from './run.ts';
import type { crewInput, Outcome } from './shapes.ts';
import { texts } from './texts.ts';

type Cast = Stage & { peer: Peer };

/** Every role is filled before any work starts. One that is not bound goes to the peer of its name. */
function castOf(context: ToolContext, { stages }: Crew, topics?: boolean): Cast[] {
  const { over, roles, find } = lineupOf(context, topics);
  const missing = new Set<string>();
  const cast = stages.flatMap((stage) => {
    const bound = roles.get(stage.role);
    try {
      return { ...stage, peer: !bound && stage.role === 'coordinator' ? selfOf(context) : find(bound ?? stage.role) };
    } catch (error) {
      if (bound || !(error instanceof FarhandError) || error.code !== 'not_found') throw error;
      missing.add(stage.role);
      return [];
    }
  });
  if (missing.size)
    throw new FarhandError('not_configured', texts[context.locale].noRole[over]([...missing].join(', ')));
  return cast;
}

/** Works through a crew's stages. What one stage wrote reaches the next only through its prompt. */
class CrewAtWork {
  private readonly values: Map<string, string>;
  private readonly lists = new Map<string, string[]>();
  private result: Result = {};

  constructor(
    private readonly run: Run,
    private readonly cast: Cast[],
    private readonly limits: BusConfig['crew'],
    task: string,
  ) {
    this.values = new Map(Object.entries({ task, max: String(limits.maxResearchQuestions) }));
  }

  async work(): Promise<Result | undefined> {
    for (const stage of this.cast) {
      const { name, peer, prompt, list, each, revise } = stage;
      if (revise) await this.review(stage, revise);
      else if (list) this.wrote(name, await this.plan(stage));
      else if (each) this.wrote(name, await this.forEach(stage, this.lists.get(each) ?? []));
      else this.wrote(name, await this.run.step(peer, this.fill(prompt), { stage: name }));
      if (this.run.failures.length) return undefined;
    }
    return this.result;
  }

  private wrote(stage: string, answer: string): void {
    this.values.set(stage, answer);
    this.result.answer = answer;
  }

  /** In one pass, so that a placeholder inside somebody's text stays text. */
  private fill(template: string, item = ''): string {
    return template.replace(PLACEHOLDER, (_match, key) => (key === 'item' ? item : (this.values.get(key) ?? '')));
  }

  private async plan({ name, peer, prompt }: Cast): Promise<string> {
    const error = new FarhandError('failed', texts[this.run.context.locale].noList(peer.name), { retry: true });
    const answer = await this.run.step(peer, `${this.fill(prompt)}\n\n${LIST_FORMAT}`, {
      stage: name,
      check: { test: (reply) => !!listIn(reply), advice: 'Your last reply held no such array.', error },
    });
    const items = listIn(answer)?.slice(0, this.limits.maxResearchQuestions) ?? [];
    this.lists.set(name, items);
    return items.map((item) => `- ${item}`).join('\n');
  }

  private async forEach({ name, peer, prompt }: Cast, items: string[]): Promise<string> {
    const answers = await Promise.all(
      items.map((item, lane) =>
        this.run.attempt(peer.name, () =>
          this.run.step(peer, this.fill(prompt, item), { stage: `${name} ${lane + 1}/${items.length}`, lane }),
        ),
      ),
    );
    return answers.map((answer, index) => `### ${items[index]}\n${answer}`).join('\n\n');
  }

  private async review({ name, peer, prompt }: Cast, revise: NonNullable<Stage['revise']>): Promise<void> {
    const author = this.cast.find((stage) => stage.name === revise.stage) as Cast;
    for (let round = 1; ; round++) {
      const stage = round > 1 ? `${name} ${round}` : name;
      const review = await this.run.step(peer, `${this.fill(prompt)}\n\n${VERDICT_FORMAT}`, { stage });
      const approved = passes(review);
      this.values.set(name, review);
      this.result = { ...this.result, review, approved };
      if (approved || round > this.limits.maxRevisionRounds) return;
      const again = { stage: `${author.name} ${round + 1}` };
      this.wrote(author.name, await this.run.step(author.peer, this.fill(revise.prompt), again));
    }
  }
}

export function crew(input: z.output<typeof crewInput>, context: ToolContext): Promise<Outcome> {
  const limits = configOf(context.bot).crew;
  const name = input.crew ?? limits.workflow;
  return withRun(context, { workflow: 'crew', input: { ...input, crew: name } }, async (run) => {
    const crews = crewsOf(context.bot);
    const chosen = crews.get(name);
    if (!chosen)
      throw new FarhandError(
        'not_found',
        texts[context.locale].unknownCrew(excerpt(name), [...crews.keys()].join(', ')),
      );
    return new CrewAtWork(run, castOf(context, chosen, input.topics), limits, input.prompt).work();
  });
}
