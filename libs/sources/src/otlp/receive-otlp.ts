import type { Caller } from '#operations/caller';
import { Required } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Refusal } from '#operations/refusal';
import { runUuidFor } from '#runs/report/recorder';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { RunServices } from '#runs/run-services';
import { Filing } from '../filing.js';
import { readBody, recordReceived } from '../receiving.js';
import type { Receipt } from '../receiving.js';
import type { EarlyParts } from './early-parts.js';
import { eventsOf, markedTraces, partsOf } from './parts.js';
import type { Part } from './parts.js';
import { runKeyOf } from './span-events.js';

export interface OtlpServices extends RunServices {
  earlyParts: EarlyParts;
}

const exportRequest: Shape = { schema: { type: 'object' }, expected: 'an OTLP export request', accepts: isObject };

class OtlpInput extends Filing {
  @Required(exportRequest) body!: JsonObject;
}

function hold(uuid: string, part: Part, filing: Filing, caller: Caller, services: OtlpServices): void {
  services.earlyParts.hold(uuid, part, async () => {
    const parts = services.earlyParts.take(uuid);
    try {
      const sender = caller.again();
      if (sender.rights.canSomewhere('report:runs')) await recordReceived(eventsOf(parts), filing, sender, services);
    } catch (error) {
      // Nobody waits for the answer, and the sender was told that these were not taken.
      if (error instanceof Refusal) return;
      for (const own of parts) hold(uuid, own, filing, caller, services);
      throw error;
    }
  });
}

export const receiveOtlp: Operation<OtlpInput, OtlpServices> = {
  name: 'receive_otlp',
  description:
    'Record the CI/CD runs in one OTLP JSON request of traces or logs, and count the rest as ignored. OpenTelemetry exporters reach this at /v1/traces and /v1/logs.',
  kind: 'write',
  idempotent: true,
  collection: 'operate',
  permission: 'report:runs',
  unshown: ['body'],
  route: { method: 'POST', path: '/otlp' },
  input: OtlpInput,
  async handle({ body, ...filing }, caller, services): Promise<Receipt> {
    const { earlyParts, runs } = services;
    const { parts, unplaced } = readBody(() => partsOf(body));
    const traces = new Set(parts.map(({ traceId }) => traceId));
    const uuids = new Map([...traces].map((trace) => [trace, runUuidFor(caller.user, runKeyOf(trace))]));
    const keep = (part: Part): void => hold(uuids.get(part.traceId)!, part, filing, caller, services);
    const known = markedTraces(parts);

    // Parts are held before the store is asked, and taken once more after a run is stored. So of two requests that
    // race, either this one sees the run, or the one that makes the run finds these parts. On another node,
    // this one's follower does.
    for (const part of parts) if (!known.has(part.traceId)) keep(part);
    await Promise.all(
      [...uuids].map(async ([trace, uuid]) => {
        if (!known.has(trace) && (await runs.load(uuid)).revision > 0) known.add(trace);
      }),
    );
    const own = parts.filter(({ traceId }) => known.has(traceId));

    const record = async (fresh: Part[]): Promise<ReportAnswer> => {
      const early = [...known].flatMap((trace) => earlyParts.take(uuids.get(trace)!));
      try {
        return await recordReceived(eventsOf([...new Set([...early, ...fresh])]), filing, caller, services);
      } catch (error) {
        early.forEach(keep);
        throw error;
      }
    };
    const answer = await record(own);
    await record([]);
    return { ...answer, ignored: unplaced + parts.length - own.length };
  },
};
