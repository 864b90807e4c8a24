import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import { at } from '../../api.js';
import type { Request } from '../../api.js';
import { linkHere } from '../../place.js';

/** The attempt that the page shows, and the point in its events if that is not the present. */
export interface Subject {
  run: FittedDiagnosis;
  asOf: string | undefined;
}

/** A request for one of the run's parts, as it stood at the same point. */
export function partOf({ run, asOf }: Subject, part: string, query: Request['query'] = {}): Request {
  return { path: at`/process-runs/${run.uuid}/${part}`, query: { attempt: run.attempt, asOf, ...query } };
}

interface LogPlace {
  step: string | null;
  try?: number | null;
  line?: number;
  attempt?: number;
}

/** A link to a line names its attempt, so that it shows the same line after a rerun. */
export function logLink(place: LogPlace): string {
  return linkHere({ view: null, try: null, line: null, find: null, regex: null, ...place });
}

/** A whole number from 1 up in the address, or nothing. */
export function countIn(params: URLSearchParams, name: string): number | undefined {
  return /^[1-9]\d{0,14}$/.test(params.get(name) ?? '') ? Number(params.get(name)) : undefined;
}

export const textOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

export const clipped = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;
