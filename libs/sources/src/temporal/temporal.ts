import type { ReportedEvent } from '#runs/events';
import type { Format } from '../format.js';
import { followCommand } from './commands.js';
import { endRun } from './ending.js';
import { historiesIn } from './history.js';
import type { History } from './history.js';
import { identityOf } from './identity.js';
import { localActivityFollower } from './local-activities.js';
import { durationOf } from './proto-json.js';
import { Steps } from './steps.js';
import { workflowTaskFollower } from './workflow-tasks.js';

/** A cron's run is created as the one before it ends, and begins only when it is due. */
function startedAt({ events, start }: History): string | undefined {
  const waits = start?.attributes.cronSchedule && durationOf(start.attributes.firstWorkflowTaskBackoff);
  return (waits ? events.find(({ type }) => type === 'WorkflowTaskScheduled') : start)?.at;
}

function historyEvents(history: History): ReportedEvent[] {
  const { events, close } = history;
  const identity = identityOf(history);
  const { envelope, description } = identity;
  const steps = new Steps(identity);
  const followers = [localActivityFollower(steps), workflowTaskFollower(steps)];
  for (const event of events) {
    followCommand(steps, event);
    for (const follow of followers) follow(event);
  }
  const finish = close ? [{ ...envelope, at: close.at, ...endRun(steps, { ...history, close }) }] : [];
  const at = description.process && startedAt(history);
  return [
    { ...envelope, ...description, type: at ? 'RunStarted' : 'RunDescribed', at: at ?? events[0]!.at },
    ...steps.events,
    ...finish,
  ];
}

export const temporal: Format<ReportedEvent[]> = {
  source: 'temporal',
  holds: 'Temporal workflow history',
  limits: {
    startedAt: "The history lacks its beginning, or it is a cron's run that was not yet due.",
    process: 'The history lacks its first event, which names the workflow type.',
    log: "A Temporal history holds stack traces, and none of the workers' logs.",
    cause: 'The history gives no message, or only an encrypted one. Export it with --codec-endpoint to decode that.',
    nextRetryAt: 'A Temporal history does not say when the next attempt is due.',
    stepStart: 'The history holds no start of a local activity, or of what began in a part that is missing.',
    stepOutcome: 'The workflow ended first, and its history does not say what became of it.',
  },
  read: (values) => historiesIn(values).map(historyEvents),
  events: (histories) => histories.flat(),
};
