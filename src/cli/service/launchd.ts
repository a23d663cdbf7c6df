import { rmSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { writePrivate } from '../../state/files.ts';
import { logFile, makeRoomInLog } from '../../state/log.ts';
import { SUPERVISOR } from './protocol.ts';
import { run, type Service, type Supervisor, succeeds, xml } from './supervisor.ts';

const text = (value: string) => `<string>${xml(value)}</string>`;

const plistOf = ({ name, home, node, script, env }: Service) => `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>${text(name)}
  <key>ProgramArguments</key><array>${[node, script, 'serve'].map(text).join('')}</array>
  <key>EnvironmentVariables</key>
  <dict>
${Object.entries({ ...env, [SUPERVISOR]: 'launchd' })
  .map(([key, value]) => `    <key>${xml(key)}</key>${text(value)}`)
  .join('\n')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardErrorPath</key>${text(logFile(home, 'service'))}
</dict>
</plist>
`;

export function launchd(service: Service): Supervisor {
  const file = join(homedir(), 'Library', 'LaunchAgents', `${service.name}.plist`);
  const domain = `gui/${userInfo().uid}`;
  const target = `${domain}/${service.name}`;
  const isLoaded = () => succeeds('launchctl', 'print', target);
  return {
    title: 'launchd',
    file,
    install: () => writePrivate(file, plistOf(service)),
    uninstall: () => rmSync(file),
    start() {
      makeRoomInLog(logFile(service.home, 'service'));
      if (isLoaded()) run('launchctl', 'kickstart', target);
      else run('launchctl', 'bootstrap', domain, file);
    },
    stop() {
      if (isLoaded()) run('launchctl', 'bootout', target);
    },
  };
}
