import type { Role } from '#catalog/process-definitions';
import type { EventLog } from '#event-log/event-log';
import { lastRevision } from '#event-log/stream-end';
import { WriteQueue } from '#event-log/write-queue';
import type { TaskGrant } from '#operations/caller';
import { AGENT_STREAM as PREFIX } from '#runs/engine-events';
import type { Usage } from '../providers/adapter.js';

/** A text that an agent was given. The journal keeps its hash, and never the text. */
export interface Given {
  name?: string;
  from: string;
  /** Null for an optional item that was not there. */
  hash: string | null;
  bytes: number;
  /** Where it is what a plan rests on: the digest of that. */
  basis?: string;
}

interface Begun {
  /** The same for the tries of one task. */
  task: string;
  step: string;
  role: Role;
  provider: string;
  token: string;
  host: string;
  cwd: string;
  /** The conversation that it goes on with. */
  resumes?: string;
  context: Given[];
  skills: TaskGrant['skills'];
}

interface Ended {
  verdict: 'accepted' | 'refused' | 'failed' | 'interrupted';
  reason?: string;
  usage?: Usage;
}

interface Entries {
  TaskBegun: Begun;
  SessionOpened: { session: string };
  ContextRequested: Given & { reason: string };
  TaskEnded: Ended;
}

/** One try of an agent task. */
export interface Try extends Begun, Partial<Ended> {
  attempt: string;
  begunAt: number;
  /** The conversations that it has named, oldest first. */
  sessions: string[];
  requested: Entries['ContextRequested'][];
}

/** The conversation that a try has left. One that could not be taken up is not tried again. */
export function sessionOf({ sessions, resumes, verdict }: Try): string | undefined {
  return sessions.at(-1) ?? (verdict === 'failed' ? undefined : resumes);
}

/** A try in another role that has named one of these conversations, where either of the two is a reviewer. */
export function sharerOf({ role, sessions }: Pick<Try, 'role' | 'sessions'>, tries: Try[]): Try | undefined {
  return tries.find(
    (other) =>
      other.role !== role &&
      [role, other.role].includes('reviewer') &&
      other.sessions.some((id) => sessions.includes(id)),
  );
}

/** What a run's agents were given, and where their conversations are. No view reads it. */
export class Journal {
  private readonly queue = new WriteQueue(() => undefined);

  constructor(private readonly log: EventLog) {}

  /** Oldest first. */
  async triesOf(run: string): Promise<Try[]> {
    const tries = new Map<string, Try>();
    for (const { type, data, recordedAt } of await this.log.read(PREFIX + run)) {
      const { attempt, ...facts } = data as { attempt: string };
      if (type === 'TaskBegun')
        tries.set(attempt, { attempt, begunAt: recordedAt, ...(facts as Begun), sessions: [], requested: [] });
      else if (type === 'SessionOpened') tries.get(attempt)?.sessions.push((facts as Entries[typeof type]).session);
      else if (type === 'ContextRequested') tries.get(attempt)?.requested.push(facts as Entries[typeof type]);
      else Object.assign(tries.get(attempt) ?? {}, facts);
    }
    return [...tries.values()];
  }

  note<Type extends keyof Entries>(run: string, attempt: string, type: Type, facts: Entries[Type]): Promise<void> {
    return this.queue.run(run, async () => {
      const after = await lastRevision(this.log, PREFIX + run);
      await this.log.append(PREFIX + run, after, [{ type, version: 1, data: { attempt, ...facts } }]);
    });
  }
}
