import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Impact } from '#catalog/apply-definitions';
import type { Definitions } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import { writerSees } from '#catalog/write-rights';
import { currentPlan, planFor } from '#engine/plan/current-plan';
import type { Plan } from '#engine/plan/plan';
import { usesIn } from '#engine/plan/template-uses';
import type { ActiveRuns } from '#engine/store/active-runs';
import { shorten } from '#evidence/clean';
import type { Caller } from '#operations/caller';
import type { JsonObject } from '#operations/json';
import { InputFault, parseInput } from '#operations/parse-input';
import { Refusal, messageOf } from '#operations/refusal';
import { ENGINE_SOURCE } from '#runs/engine-events';
import { differencesIn } from '#runs/history/differences';
import { listProcessRuns } from '#runs/query/list-process-runs';
import type { RowsAnswer } from '#runs/query/list-process-runs';
import type { RunRow } from '#runs/run-row';
import type { RunServices } from '#runs/run-services';
import { recordingTextOf } from '#sources/recording/export-run';
import { readRecording } from '#sources/recording/recording';
import { differenceOf } from './divergence.js';
import { same } from './recall.js';
import { RecordedRun } from './recorded-run.js';
import { replay } from './replay.js';

const RUNS_OF_A_PROCESS = 50;
const EVENTS_IN_ALL = 50_000;
const SHOWN = 5;

type Services = RunServices & { activeRuns: ActiveRuns };
type Changed = Impact['changedRuns'][number];

function fieldsChanged(was: object | undefined, now: object): string {
  const keyed = ({ elements, ...rest }: { elements?: JsonObject[] }): object => ({
    ...rest,
    elements: elements && Object.fromEntries(elements.map((element) => [element.id, element])),
    start: elements?.[0]?.id,
  });
  const fields = differencesIn(keyed(was ?? {}), keyed(now)).map(({ field }) => field);
  return fields.length === 0
    ? 'the order of its elements'
    : fields.slice(0, SHOWN).join(', ') + (fields.length > SHOWN ? ' and more' : '');
}

function reasonsFor(
  process: Defined<'Process'>,
  changed: Defined[],
  before: Definitions,
  after: Definitions,
): string[] {
  return changed.flatMap((item) => {
    const old = before.of(item.kind).withReference(item.uuid);
    if (item === process) return old ? `It changes in ${fieldsChanged(old, item)}.` : [];
    if (item.kind === 'Action' && old && process.elements?.some(({ action }) => action === item.slug))
      return `Its action ${item.slug} changes in ${fieldsChanged(old, item)}.`;
    if (
      item.kind !== 'Resource' ||
      old?.kind !== 'Resource' ||
      !process.elements ||
      !process.resources?.includes(item.slug)
    )
      return [];
    const plan = currentPlan(process, item.slug, after);
    if (plan instanceof InputFault) return `It could no longer start on ${item.slug}: ${plan.message}`;
    const read = new Set(
      usesIn(plan).flatMap(
        ({ path: [root, field, name] }) => (root === 'entity' && field === 'properties' && name) || [],
      ),
    );
    const names = [...read].filter((name) => !same(old.properties?.[name], item.properties?.[name]));
    return names.length > 0 ? `It reads ${names.join(', ')} of the resource ${item.slug}, which changes.` : [];
  });
}

function recentRuns(process: string, caller: Caller, services: Services): RunRow[] {
  const body = { process, source: ENGINE_SOURCE, limit: RUNS_OF_A_PROCESS, maxBytes: 1_048_576 };
  try {
    return (listProcessRuns.handle(parseInput(listProcessRuns.input, { body }), caller, services) as RowsAnswer).items;
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return [];
    throw error;
  }
}

/** A run may have pinned definitions older than today's, so only what today's do not already change is held against the new. */
function changeIn(recorded: RecordedRun, today: Plan, coming: Plan): Pick<Changed, 'would' | 'difference'> | undefined {
  const [was, now] = [today, coming].map((plan) => {
    try {
      const { status, divergence: own, path } = replay(recorded, plan);
      const steps = Object.fromEntries(path.map(({ step, message: _message, ...rest }) => [step, rest]));
      return { would: status, difference: own && `At ${own.where}: expected ${own.expected}, got ${own.got}`, steps };
    } catch (error) {
      return { would: null, difference: messageOf(error) };
    }
  });
  const alike = was!.difference === now!.difference;
  // Where both leave the recording at the same place, what the change does shows only further on.
  const later = alike && was!.difference ? differenceOf(was!.steps, now!.steps, '') : undefined;
  if (alike && !later && was!.would === now!.would) return undefined;
  const difference = later
    ? `At ${later[0].slice(1)}: today ${JSON.stringify(later[1]) ?? 'nothing'}, then ${JSON.stringify(later[2]) ?? 'nothing'}`
    : (now!.difference ?? 'It would go as it did, which it would not today.');
  return { would: now!.would, difference: shorten(difference, 400) };
}

/** The processes that these changes touch, and how their recent runs would have gone. */
export async function impactOf(
  changed: Defined[],
  after: Definitions,
  caller: Caller,
  services: Services,
): Promise<Impact[]> {
  const { catalog, runs, activeRuns } = services;
  const relevant = changed.filter(({ kind }) => kind === 'Process' || kind === 'Action' || kind === 'Resource');
  const impacts: Impact[] = [];
  let events = 0;
  for (const process of relevant.length > 0 ? after.of('Process').sorted().filter(writerSees(caller, catalog)) : []) {
    const because = reasonsFor(process, relevant, catalog, after);
    if (because.length === 0) continue;
    const old = catalog.of('Process').withUuid(process.uuid)!;
    const [today, coming] = old.elements && process.elements ? [planFor(old, catalog), planFor(process, after)] : [];
    const changedRuns: Changed[] = [];
    let replayed = 0;
    for (const { uuid, status, entity } of today?.version === coming?.version
      ? []
      : recentRuns(process.slug, caller, services)) {
      const run = await runs.load(uuid);
      if (run.removed?.purged ?? events + run.revision > EVENTS_IN_ALL) continue;
      events += run.revision;
      const recording = readRecording(await recordingTextOf(run, 'none', caller, services));
      const change = changeIn(new RecordedRun(recording), today!, coming!);
      replayed++;
      if (change) changedRuns.push({ uuid, entity, status, ...change });
      await nextTurn();
    }
    const active = [...activeRuns.of(process.slug).keys()].filter((uuid) =>
      caller.rights.can('read', catalog.of('Entity').withUuid(uuid)),
    );
    impacts.push({
      process: process.slug,
      because,
      activeRuns: active.length,
      replayed,
      changed: changedRuns.length,
      changedRuns: changedRuns.slice(0, SHOWN),
    });
  }
  return impacts.toSorted((a, b) => b.changed - a.changed);
}
