import { RevisionConflict } from '#event-log/event-log';
import { refuseCrowdedJson } from '#operations/crowded-json';
import type { Caller } from '#operations/caller';
import { Optional, Required, flag, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import { ENGINE_SOURCE, PLAN_STREAM } from '#runs/engine-events';
import { checkEvent } from '#runs/report/check-event';
import type { CheckedEvent } from '#runs/report/check-event';
import { recordLines } from '#runs/report/report-run-events';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { RunServices } from '#runs/run-services';
import { describe } from '#runs/state/run-state';
import { Filing, overridden } from '../filing.js';
import { RECORDING_KEY, checkUnedited, readRecording } from './recording.js';
import type { Recording } from './recording.js';

/** The `source` of a run that some Runlens executed, once it is imported. */
const RECORDED_SOURCE = 'recording';

class ImportInput extends Filing {
  @Required({ ...text(MAX_REQUEST_BYTES), literal: true }, 'The file that export_run gave.') body!: string;
  @Optional(flag, 'The body is its first line and some of the others. Send the parts in order.', false) part!: boolean;
}

function eventsOf({ head, events }: Recording, run: string, filing: Filing): CheckedEvent[] {
  const { entityName, team } = head;
  const names = checkEvent({ run, type: 'RunDescribed', at: '1970-01-01T00:00Z', entityName, team }, '');
  return events.map(({ number, ...event }) => {
    const described = overridden('entity' in event ? { ...names, ...event } : event, filing);
    const executed = 'source' in event && event.source === ENGINE_SOURCE;
    return { ...described, ...(executed && { source: RECORDED_SOURCE }), run, id: `event ${number}` } as CheckedEvent;
  });
}

async function isHere(uuid: string, { user, rights }: Caller, { runs, catalog }: RunServices): Promise<boolean> {
  const run = await runs.load(uuid);
  const entity = catalog.of('Entity').withUuid(describe(run).entity ?? '');
  return run.attempts.size > 0 && (rights.can('read', entity) || (!entity && run.sender === user));
}

export const importRecording: Operation<ImportInput, RunServices> = {
  name: 'import_recording',
  description:
    'Record a run that export_run gave. It is inert: nothing of it is executed, and its definitions are not applied.',
  kind: 'write',
  idempotent: true,
  collection: 'operate',
  permission: 'report:runs',
  unshown: ['body'],
  route: { method: 'POST', path: '/recordings', textBody: true },
  input: ImportInput,
  async handle({ body, part, ...filing }, caller, services): Promise<ReportAnswer> {
    refuseCrowdedJson(body);
    const recording = readRecording(body, part);
    const { head, plans, logs } = recording;
    const key = RECORDING_KEY + head.run;
    // A copy beside the original would count its failure twice.
    if (await isHere(head.run, caller, services))
      return { runs: { [key]: head.run }, accepted: 0, duplicates: recording.events.length + logs.length };
    checkUnedited(recording);
    const record = (events: CheckedEvent[]): Promise<ReportAnswer> =>
      recordLines(
        events.map((event, i) => ({ number: i + 1, event })),
        caller,
        services,
        { imported: true },
      );

    const ofEvents = await record(eventsOf(recording, key, filing));
    for (const { version, ...data } of plans.values()) {
      await services.log
        .append(PLAN_STREAM + version, 0, [{ type: 'PlanPinned', version: 1, data }])
        .catch((error: unknown) => {
          if (!(error instanceof RevisionConflict)) throw error;
        });
    }
    const ofLogs = await record(logs.map((log) => checkEvent({ ...log, type: 'LogAppended', run: key }, '')));
    return {
      runs: { ...ofEvents.runs, ...ofLogs.runs },
      accepted: ofEvents.accepted + ofLogs.accepted,
      duplicates: ofEvents.duplicates + ofLogs.duplicates,
    };
  },
};
