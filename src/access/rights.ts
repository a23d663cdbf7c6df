import type { ApprovalMode } from '../core/engine.ts';
import type { Role } from '../core/people.ts';

export type Right =
  /** Read the workspace; send from it; ask; remind; search; memory; read the board. */
  | 'use'
  /** Change the board; ask a peer; write Lark documents; read a URL that a person or a search gave. */
  | 'change'
  /** Read any other URL; schedule an agent run; run a board task. */
  | 'reach'
  /** Edit files, run commands, read or send from outside the workspace. */
  | 'machine'
  /** Start a turn from outside a chat. */
  | 'drive'
  /** Access, approvals, budget, config and tokens; answering an approval. */
  | 'admin';

/** `turn`: an engine, by MCP or tag. `token`: a token or `farhand mcp`. `operator`: the CLI and the console. */
type Door = 'turn' | 'command' | 'token' | 'operator';

export interface Standing {
  door: Door;
  role: Role;
  /** A token made with `--admin`. */
  admin?: boolean;
}

export type Verdict = 'free' | 'ask' | 'never';

type Cell = Verdict | 'asks under ask' | 'by approvals' | 'with --admin';

const TABLE: Record<Right, [ownersTurn: Cell, user: Cell, token: Cell, operator: Cell]> = {
  use: ['free', 'free', 'free', 'free'],
  change: ['free', 'ask', 'free', 'free'],
  reach: ['asks under ask', 'ask', 'free', 'free'],
  machine: ['by approvals', 'ask', 'never', 'free'],
  drive: ['never', 'never', 'free', 'free'],
  admin: ['never', 'never', 'with --admin', 'free'],
};

function columnOf({ door, role }: Standing): 0 | 1 | 2 | 3 {
  if (role === 'user') return 1;
  if (door === 'turn') return 0;
  return door === 'token' ? 2 : 3;
}

/** Who may do what. `confined` says that an action stays inside the workspace, which `auto` frees. */
export function verdictOf(standing: Standing, right: Right, mode: ApprovalMode, confined = false): Verdict {
  const cell = TABLE[right][columnOf(standing)];
  switch (cell) {
    case 'asks under ask':
      return mode === 'ask' ? 'ask' : 'free';
    case 'by approvals':
      return mode === 'unsafe' || (mode === 'auto' && confined) ? 'free' : 'ask';
    case 'with --admin':
      return standing.admin ? 'free' : 'never';
    default:
      return cell;
  }
}
