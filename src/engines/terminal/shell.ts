import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Launch } from '../../core/engine.ts';
import { quote, TmuxClient } from './tmux.ts';

const TMUX_CONF = `set -g history-limit 2000
set -g status off
set -g escape-time 0
`;

/** The user's own setup, then a short prompt that reports through the window title, where it does not show. */
const BASHRC = String.raw`unset FARHAND_SHELL_RC FARHAND_SHELL_CWD
[ -r ~/.bashrc ] && . ~/.bashrc
set +H
__farhand_prompt() {
  __farhand_count=$((__farhand_count + 1))
  PS1='\W \$ \[\e]2;farhand '"$__farhand_count $__farhand_status"' \j\a\]'
}
PROMPT_COMMAND="__farhand_status=\$?
$PROMPT_COMMAND
__farhand_prompt"
`;

/** Outlasts the shell, so that its last words can still be read. */
const WRAPPER = String.raw`cd "$FARHAND_SHELL_CWD" && bash --rcfile "$FARHAND_SHELL_RC" -i
printf '\033]2;farhand ended\007'; read -r _`;

/** tmux refuses a longer command. */
const PIECE = /.{1,1000}/gsu;

export interface View {
  /** What has scrolled off since the last `take`, then the screen. */
  lines: string[];
  screen: string[];
  /** A program such as an editor draws the whole screen. */
  fullScreen: boolean;
  /** The newest prompt: its number, the exit status before it, and how many jobs ran then. */
  prompt?: { count: number; status: number; jobs: number };
  ended: boolean;
}

/** What the chat has seen. It is kept in tmux, where it lasts exactly as long as the shell. */
export interface Seen {
  screen: string[];
  /** The prompt at which the running command was entered. */
  busyAt?: number;
}

function tidy(rows: string[]): string[] {
  const lines = rows.map((row) => row.trimEnd());
  return lines.slice(0, lines.findLastIndex(Boolean) + 1);
}

/** One bash in a tmux server of its own, so that it has exactly the environment that it was started with. */
export class Shell {
  readonly gone: Promise<Error>;
  private readonly tmux: TmuxClient;
  private readonly socket: string;
  private paused = false;

  /** With `cwd` it starts the shell; without, it takes up a running one. */
  constructor(launch: Launch, folder: string, id: string, cwd?: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, 'tmux.conf'), TMUX_CONF);
    writeFileSync(join(folder, 'bashrc'), BASHRC);
    const { TMUX: _outer, ...inherited } = launch.env;
    const env = {
      LANG: 'C.UTF-8',
      PAGER: 'cat',
      GIT_PAGER: 'cat',
      ...inherited,
      FARHAND_SHELL_RC: join(folder, 'bashrc'),
      FARHAND_SHELL_CWD: cwd ?? '',
    };
    // Until `keep`, the shell ends with this client, even if the hub is killed.
    const start = ['new-session', '-x', '80', '-y', '40', 'sh', '-c', WRAPPER, ';', 'set', 'destroy-unattached', 'on'];
    this.socket = join(folder, id);
    this.tmux = new TmuxClient({ ...launch, env }, folder, id, cwd ? start : ['attach-session']);
    this.gone = this.tmux.gone;
  }

  /** Calls once for the first output after each look, so that a flood of output costs the hub nothing. */
  watch(listener: () => void): void {
    this.tmux.onOutput = () => {
      if (this.paused) return;
      this.paused = true;
      this.tmux.run('refresh-client -A "%0:pause"').then(listener, () => {});
    };
  }

  look(): Promise<View> {
    return this.capture([]);
  }

  /** Looks, and drops what has scrolled off: the next view begins at the top row of this one's screen. */
  take(): Promise<View> {
    return this.capture(['clear-history -t %0']);
  }

  /** Pasted rather than typed, so that tabs and line breaks reach the program as text. */
  async send(text: string, key?: string): Promise<void> {
    const pieces = text.replaceAll('\0', '').match(PIECE) ?? [];
    const paste = pieces.length > 0 ? ['paste-buffer -d -p -b typed -t %0'] : [];
    const commands = [...paste, ...(key ? [`send-keys -t %0 ${key}`] : [])];
    await this.fill('typed', pieces);
    if (commands.length > 0) await this.tmux.run(...commands);
  }

  async keep(): Promise<void> {
    await this.tmux.run('set destroy-unattached off');
  }

  async remember(seen: Seen): Promise<void> {
    await this.fill('seen', JSON.stringify(seen).match(PIECE) ?? []);
  }

  async recall(): Promise<Seen> {
    try {
      const [lines = []] = await this.tmux.run('show-buffer -b seen');
      return JSON.parse(lines.join(''));
    } catch {
      // Showing a screen twice is better than losing output.
      return { screen: [] };
    }
  }

  detach(): Promise<void> {
    return this.tmux.detach();
  }

  async end(): Promise<void> {
    await this.tmux.run('kill-server').catch(() => {});
    await this.tmux.detach();
    rmSync(this.socket, { force: true });
  }

  private async fill(buffer: string, pieces: string[]): Promise<void> {
    await Promise.all(
      pieces.map((piece, at) => this.tmux.run(`set-buffer ${at ? '-a ' : ''}-b ${buffer} -- ${quote(piece)}`)),
    );
  }

  private async capture(then: string[]): Promise<View> {
    this.paused = false;
    const [, lines = [], screen = [], [state = ''] = []] = await this.tmux.run(
      'refresh-client -A "%0:continue"',
      'capture-pane -p -J -S - -t %0',
      'capture-pane -p -J -t %0',
      'display-message -p -t %0 "#{alternate_on} #{pane_title}"',
      ...then,
    );
    const prompt = /^. farhand (\d+) (\d+) (\d+)$/.exec(state);
    return {
      lines: tidy(lines),
      screen: tidy(screen),
      fullScreen: state.startsWith('1'),
      prompt: prompt ? { count: Number(prompt[1]), status: Number(prompt[2]), jobs: Number(prompt[3]) } : undefined,
      ended: state.slice(2) === 'farhand ended',
    };
  }
}
