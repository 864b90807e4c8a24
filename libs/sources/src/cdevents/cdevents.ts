import { quote } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import { condensed } from '../condensed.js';
import type { Format } from '../format.js';
import { Unreadable } from '../source-file.js';
import { cdTypeOf, runEventOf } from './envelopes.js';
import { runEvents } from './run-events.js';

/** For each value that is an event of a pipeline run or a task run, what it says. */
export function readRunEvents(values: unknown[]): ReportedEvent[][] {
  return values.flatMap((value) => runEventOf(value) ?? []).map(runEvents);
}

export const cdevents: Format<ReportedEvent[]> = {
  source: 'cdevents',
  holds: 'CDEvent of a pipeline run or task run',
  limits: {
    startedAt: 'No started event with the name of the pipeline has arrived.',
    process: 'Task-run events do not name their pipeline, and no pipeline-run event has.',
    outcome: 'No pipelinerun.finished event has arrived. The status is that of its task runs so far.',
    failedElement: 'No failed task run names this pipeline run.',
    log: 'CDEvents hold no logs.',
    stepStart: 'No taskrun.started event has arrived.',
    stepOutcome: 'No taskrun.finished event with an outcome has arrived.',
  },
  read(values) {
    const found = readRunEvents(values);
    if (found.length > 0 || values.length === 0 || !values.every(cdTypeOf)) return found;
    throw new Unreadable(
      `It holds no run: its CDEvents, such as ${quote(cdTypeOf(values[0]))}, are not about a pipeline run or a task run. ` +
        'Export the dev.cdevents.pipelinerun and dev.cdevents.taskrun events.',
    );
  },
  events: (items) => condensed(items.flat()),
};
