import { rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { writeJson } from '../../state/files.ts';
import { guardFolder } from './guard.ts';
import { run, type Service, type Supervisor, succeeds, xml } from './supervisor.ts';

/** A task has no environment of its own and does not restart a program that fails, so it runs the guard. */
function taskOf({ node, script }: Service, envFile: string): string {
  const user = `<UserId>${xml(userInfo().username)}</UserId>`;
  return `\ufeff<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger>${user}</LogonTrigger></Triggers>
  <Principals><Principal id="Author">${user}<LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>conhost.exe</Command>
      <Arguments>${xml(`--headless "${node}" "${script}" service guard "${envFile}"`)}</Arguments>
    </Exec>
  </Actions>
</Task>
`;
}

export function scheduledTask(service: Service): Supervisor {
  const [file, envFile] = [join(guardFolder(service.home), 'task.xml'), join(guardFolder(service.home), 'env.json')];
  const task = ['/TN', service.name];
  return {
    title: 'Task Scheduler',
    file,
    install() {
      writeJson(envFile, service.env);
      writeFileSync(file, taskOf(service, envFile), 'utf16le');
      run('schtasks', '/Create', ...task, '/XML', file, '/F');
    },
    uninstall() {
      run('schtasks', '/Delete', ...task, '/F');
      for (const each of [file, envFile]) rmSync(each, { force: true });
    },
    start: () => run('schtasks', '/Run', ...task),
    stop: () => void succeeds('schtasks', '/End', ...task),
  };
}
