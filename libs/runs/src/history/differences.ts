import { shorten } from '#evidence/clean';
import { canonicalJson, isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { RunServices } from '../run-services.js';
import { inputsOf } from '../state/inputs.js';
import { describe } from '../state/run-state.js';
import type { Attempt, RunState } from '../state/run-state.js';

export interface Side {
  run: RunState;
  attempt: Attempt;
}

export interface Difference {
  /** Such as parameters.version, labels.commit, definitionVersion or entity.properties.replicas. */
  field: string;
  was: unknown;
  now: unknown;
}

/** Where two JSON values differ. What one of them lacks is null. */
export function differencesIn(was: unknown, now: unknown, field = ''): Difference[] {
  const [old, own] = [was ?? (isObject(now) ? {} : null), now ?? (isObject(was) ? {} : null)];
  if (!isObject(old) || !isObject(own))
    return canonicalJson(old) === canonicalJson(own) ? [] : [{ field, was: old, now: own }];
  const [a, b] = [new Map(Object.entries(old)), new Map(Object.entries(own))];
  return [...new Set([...b.keys(), ...a.keys()])].flatMap((key) =>
    differencesIn(a.get(key), b.get(key), field ? `${field}.${key}` : key),
  );
}

export function briefly({ field, was, now }: Difference, length: number): Difference {
  const brief = (value: unknown): unknown => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return text.length > length ? shorten(text, length) : value;
  };
  return { field: shorten(field, length), was: brief(was), now: brief(now) };
}

/** As the run read it, or else as the catalog had it when the attempt began. Undefined if it did not have it yet. */
function entityOf({ run, attempt }: Side, { catalog }: RunServices): JsonObject | undefined {
  const entity =
    inputsOf(run, attempt).start?.entityValues ??
    catalog.entityAt(describe(run).entity ?? '', attempt.startedAt ?? attempt.firstAt);
  return entity && { status: entity.status, properties: entity.properties };
}

/** What the attempt was given otherwise than the baseline. */
export function inputDifferences(baseline: Side, side: Side, services: RunServices): Difference[] {
  const entities = [entityOf(baseline, services), entityOf(side, services)];
  const [was, now] = [baseline, side].map(({ run, attempt }, i) => {
    const { parameters, context, labels, start } = inputsOf(run, attempt);
    const entity = entities.includes(undefined) ? undefined : entities[i];
    return {
      parameters,
      labels,
      definitionVersion: start?.plan,
      entity,
      context,
      actions: start?.actions,
      skipped: start?.skipped ?? [],
    };
  });
  const digestOf = ({ run, attempt }: Side): string => services.runs.secretsDigestOf(run, attempt);
  const sameSecrets = digestOf(baseline) === digestOf(side);
  return [...differencesIn(was, now), ...(sameSecrets ? [] : [{ field: 'secrets', was: '***', now: '*** (another)' }])];
}
