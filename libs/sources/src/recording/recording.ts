import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid, quote } from '#operations/refusal';
import type { Refusal } from '#operations/refusal';
import { planVersionOf } from '#runs/engine-events';
import type { StepFields } from '#runs/events';
import { checkRecorded } from './check-recorded.js';
import type { RecordedEvent } from './check-recorded.js';

export const RECORDING_VERSION = 1;
export const RECORDING_TYPE = 'application/x-ndjson';
/** Followed by the original's UUID, it is the key of a run that was imported from a recording. */
export const RECORDING_KEY = 'recording/';
const PART_LENGTH = 2 * 1024 * 1024;
const UUID = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export interface RecordingHead {
  runlens: 'recording';
  version: number;
  /** The UUID that the run had where it was first recorded. */
  run: string;
  entityName?: string;
  team?: string;
  /** Its messages, requests and stored values went with its logs. */
  purged?: true;
  /** What the file lacks, and why. */
  omitted?: string[];
}

/** A process with its actions, as a run pinned them. */
export interface RecordedPlan {
  version: string;
  process: JsonObject & { elements: JsonObject[] };
  actions: JsonObject[];
}

export type RecordedLog = StepFields & { runAttempt?: number; at: string; offset: number; text: string };

/** One line of the file. The head comes first, and `end` counts the lines before it. */
export type RecordingLine =
  RecordingHead | { definitions: RecordedPlan } | { event: JsonObject } | { log: RecordedLog } | { end: number };

/** One run, redacted, with all that is needed to diagnose and replay it elsewhere. */
export interface Recording {
  head: RecordingHead;
  /** By version. Only a run that Runlens executed has any. */
  plans: Map<string, RecordedPlan>;
  events: RecordedEvent[];
  logs: RecordedLog[];
}

export function isRecording(text: string): boolean {
  return /"runlens"\s*:\s*"recording"/.test(/^\s*\{.*/.exec(text.slice(0, 4096))?.[0] ?? '');
}

/** The file in parts that each fit a request, and each begin with its head. */
export function* partsOf(text: string): Generator<string> {
  const [head, ...lines] = text.split('\n').filter((line) => line.trim());
  let part = '';
  for (const line of lines.slice(0, -1)) {
    if (part && part.length + line.length > PART_LENGTH) {
      yield head + part;
      part = '';
    }
    part += `\n${line}`;
  }
  yield head + part;
}

export function headOf(text: string): RecordingHead {
  return readRecording(/^\s*.*/.exec(text)![0], true).head;
}

const faulty = (line: number, message: string): Refusal =>
  invalid(`Line ${line} of the recording: ${message}`, 'Export the run again, and leave the file as it is.');

const notOne = (): Refusal => invalid('It is not a recording.', 'Make one with: runlens export RUN > run.ndjson');

function checkHead(head: unknown): RecordingHead {
  if (!isObject(head) || head.runlens !== 'recording') throw notOne();
  if (head.version !== RECORDING_VERSION)
    throw invalid(
      `The recording has version ${quote(head.version)}, and this Runlens reads ${RECORDING_VERSION}.`,
      'Upgrade Runlens.',
    );
  if (typeof head.run !== 'string' || !UUID.test(head.run)) throw faulty(1, 'run must be a UUID.');
  return head as unknown as RecordingHead;
}

function checkLog(log: JsonObject): RecordedLog {
  const { type: _type, number: _number, at, ...checked } = checkRecorded({ ...log, type: 'LogAppended', number: 0 });
  return { ...log, ...checked, at: new Date(at).toISOString() } as RecordedLog;
}

/** A plan's version is its hash, so one that has it is of the shape that the engine pins. */
export function checkUnedited({ plans }: Recording): void {
  for (const { version, process, actions } of plans.values()) {
    if (planVersionOf(process, actions) !== version)
      throw invalid(
        'The definitions in the recording were edited.',
        'Export it again. To try others, use runlens replay --against.',
      );
  }
}

function isPlan(plan: unknown): plan is RecordedPlan {
  const areObjects = (list: unknown): boolean => Array.isArray(list) && list.every(isObject);
  return (
    isObject(plan) &&
    typeof plan.version === 'string' &&
    isObject(plan.process) &&
    areObjects(plan.process.elements) &&
    areObjects(plan.actions)
  );
}

/** Reads and checks a recording. With `part`, it may be the head and some of the other lines. It throws a Refusal. */
export function readRecording(text: string, part = false): Recording {
  const lines = text.split('\n').flatMap((line, i): [number, unknown][] => {
    try {
      return line.trim() ? [[i + 1, JSON.parse(line.trim())]] : [];
    } catch {
      throw isRecording(text) ? faulty(i + 1, 'It is not valid JSON. The file may be cut short.') : notOne();
    }
  });
  const recording: Recording = { head: checkHead(lines[0]?.[1]), plans: new Map(), events: [], logs: [] };
  let ended = false;
  for (const [count, [number, line]] of lines.entries()) {
    if (count === 0) continue;
    const { definitions, event, log, end } = isObject(line) ? line : ({} as JsonObject);
    try {
      if (ended) throw invalid('The recording has ended before it. Keep one run to a file.', '');
      else if (event !== undefined) recording.events.push(checkRecorded(event));
      else if (isObject(log)) recording.logs.push(checkLog(log));
      else if (isPlan(definitions)) recording.plans.set(definitions.version, definitions);
      else if (end === count) ended = true;
      else
        throw invalid(
          end === undefined
            ? 'It is no part of a recording.'
            : `${quote(end)} lines were written before it, and ${count} are there.`,
          '',
        );
    } catch (error) {
      throw faulty(number, (error as Refusal).message);
    }
  }
  if (!ended && !part) throw invalid('The recording is cut short: its last line is missing.', 'Export the run again.');
  return recording;
}
