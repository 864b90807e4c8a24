import type { Format } from '../format.js';
import { Unreadable } from '../source-file.js';
import { eventsOf, markedTraces, partsOf } from './parts.js';
import type { Part } from './parts.js';
import { requestIn } from './requests.js';

const NO_RUN =
  'It holds no run: it is OTLP, but no span or log record in it has CI/CD attributes such as cicd.pipeline.name, or ' +
  "belongs to a trace that has. Export a pipeline's traces, and import their logs in the same command.";

export const otlp: Format<{ path: string; parts: Part[] }> = {
  source: 'otlp',
  holds: 'OTLP trace or logs',
  limits: {
    startedAt: "The pipeline's own span has not arrived. It is sent when the pipeline ends.",
    process: "No span names the pipeline. The pipeline's own span does, and is sent when it ends.",
    outcome: "The pipeline's own span has not arrived, or gives no result. The status is that of its tasks so far.",
    failedElement: 'No failed span inside the pipeline has arrived.',
    log: 'Spans hold no log. Send OTLP log records with the trace and span ids.',
    stepStart: 'Its span has not arrived, or has no start time.',
    stepOutcome: 'Its span has not arrived, or gives no result.',
  },
  read(values, path) {
    const requests = values.map(requestIn).filter((request) => request !== undefined);
    return requests.length > 0 ? [{ path, parts: requests.flatMap((request) => partsOf(request).parts) }] : [];
  },
  events(files, companions) {
    // One file may hold the logs or the inner spans of a trace that only another shows to be a run.
    const all = files.flatMap(({ parts }) => parts);
    const runs = markedTraces(all);
    const inRun = ({ traceId }: Part): boolean => runs.has(traceId);
    for (const { path, parts } of files)
      companions.noting(path, () => {
        if (!parts.some(inRun)) throw new Unreadable(NO_RUN);
      });
    return eventsOf(all.filter(inRun));
  },
};
