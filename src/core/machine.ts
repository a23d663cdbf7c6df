import type { Engine, EngineSession, SessionOptions } from './engine.ts';
import type { EngineEvent } from './engine-events.ts';

/** What the hub's own computer is called among the machines. */
export const HUB_MACHINE = 'hub';
/** It becomes part of subjects and of stream names. */
export const MACHINE_NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/;

/** The computer on which an errand runs. */
export interface Site {
  /** farhand's home there. */
  home: string;
  /** The only folders, beside the bots' workspaces, in which engines may work. Undefined allows any. */
  roots?: string[];
}

/** Work that needs a conversation's file system, and so runs on its machine. Plain JSON goes in and out. */
export interface Errand<Input = never, Output = unknown> {
  name: string;
  run(input: Input, site: Site): Output | Promise<Output>;
}

export const defineErrand = <Input, Output>(
  name: string,
  run: Errand<Input, Output>['run'],
): Errand<Input, Output> => ({
  name,
  run,
});

export const MACHINE_STATES = ['online', 'draining', 'offline', 'incompatible'] as const;

export interface MachineFacts extends Required<Site> {
  name: string;
  state: (typeof MACHINE_STATES)[number];
  version: string;
  engines: string[];
  /** How many turns it runs at once, and how many idle sessions it keeps. */
  capacity: number;
}

/** Another computer that runs engines. It starts them its own way, so it ignores a `Launch`. */
export interface Machine {
  engine(name: string): Engine;
  /** Goes on with a session that an earlier hub left. It reports what came after the mark, and open requests again. */
  takeUp(
    mark: unknown,
    options: Pick<SessionOptions, 'checkpoint'> & { mcpUrl: string; running: boolean },
    emit: (event: EngineEvent) => void,
  ): EngineSession;
  run<Input, Output>(errand: Errand<Input, Output>, input: Input): Promise<Output>;
  /** Copies a file from there, by a path whose links are resolved, to a new file here. */
  fetchFile(path: string, to: string): Promise<void>;
  /** Copies these entries of a folder here into a working folder there. */
  deliver(from: string, entries: string[], to: string): Promise<void>;
}

/** The hub's other machines. */
export interface Fleet {
  /** Resolves once `list` is as complete as it can be for now. */
  readonly ready: Promise<void>;
  /** Why none of them can be reached. */
  readonly problem?: string;
  list(): MachineFacts[];
  machine(name: string): Machine;
  drain(name: string, draining: boolean): void;
  /** Sessions that were left go on. */
  close(): Promise<void>;
}
