/** An owner runs the machine. A user may talk to the agent, and gets no shell by doing so. */
export type Role = 'owner' | 'user';

export interface Person {
  channel: string;
  id: string;
  name: string;
}

/** On whose behalf something happens. Tokens and the CLI act as an owner who is no person. */
export interface Requester {
  role: Role;
  person?: Person;
}

export const lowerRole = (a: Role, b: Role): Role => (a === 'owner' ? b : a);

export const samePerson = (a?: Person, b?: Person): boolean => !!a && a.channel === b?.channel && a.id === b.id;

/** Whether someone may stop, cancel, continue or answer for work that `by` asked for. */
export const mayControl = (someone: Requester, by: Requester): boolean =>
  someone.role === 'owner' || samePerson(someone.person, by.person);
