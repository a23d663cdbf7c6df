import type { Profile } from '../profile.ts';

/** Nothing is known of this agent, so it claims only what the protocol itself promises. */
export const custom = (name: string, mcp: boolean): Profile => ({
  about: {
    name,
    title: name,
    command: name,
    fixes: { install: `Check engines.${name}.command in config.json`, login: `Log in with ${name}'s own program` },
    abilities: { mcp, questions: true, spare: false },
    unasked: 'Whatever it does without sending a permission request.',
    testedWith: 'a stand-in',
  },
  start: () => ({ args: [] }),
  ownTool: mcp ? /^(mcp__farhand__|mcp_farhand_|farhand_)[a-z0-9_]+$/ : undefined,
});
