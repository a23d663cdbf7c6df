import { rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { writePrivate } from '../../state/files.ts';
import { RESTART_CODE, SUPERVISOR } from './protocol.ts';
import { run, type Service, type Supervisor } from './supervisor.ts';

/** systemd reads C escapes inside quotes, and takes % for a specifier. */
const quoted = (text: string) => JSON.stringify(text).replaceAll('%', '%%');

const unitOf = ({ node, script, env }: Service) => `[Unit]
Description=farhand hub
StartLimitIntervalSec=0

[Service]
ExecStart=${quoted(node)} ${quoted(script).replaceAll('$', () => '$$')} serve
${Object.entries({ ...env, [SUPERVISOR]: 'systemd' })
  .map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`)
  .join('\n')}
Restart=on-failure
RestartSec=2
SuccessExitStatus=${RESTART_CODE}
RestartForceExitStatus=${RESTART_CODE}
# The hub ends its own engines. A terminal's shell is meant to outlive it.
KillMode=process
# One command of an agent that runs out of memory must not stop the hub.
OOMPolicy=continue
TimeoutStopSec=30

[Install]
WantedBy=default.target
`;

export function systemd(service: Service): Supervisor {
  const unit = `${service.name}.service`;
  const file = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd', 'user', unit);
  const systemctl = (...args: string[]) => run('systemctl', '--user', ...args);
  return {
    title: 'systemd',
    file,
    advice: 'To keep it running while you are logged out: loginctl enable-linger',
    install() {
      writePrivate(file, unitOf(service));
      systemctl('daemon-reload');
      systemctl('enable', unit);
    },
    uninstall() {
      systemctl('disable', unit);
      rmSync(file);
      systemctl('daemon-reload');
    },
    start: () => systemctl('start', unit),
    stop: () => systemctl('stop', unit),
  };
}
