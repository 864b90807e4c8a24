import { hash } from 'node:crypto';
import { shorten } from '#evidence/clean';
import { isObject, objectAt } from '#operations/json';
import { Refusal, quote } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import { NAME_LENGTH, checkEvent } from '#runs/report/check-event';
import { readBatch } from '#runs/report/read-batch';
import { syntaxOf } from './documents.js';
import { overridden } from './filing.js';
import type { Companions, Format } from './format.js';
import { FORMATS } from './formats.js';
import { plainLogEvents } from './plain-log/plain-log-events.js';
import { isRecording, readRecording } from './recording/recording.js';
import { Unreadable } from './source-file.js';
import type { Overrides, SourceFile } from './source-file.js';

const IDS = ['run', 'id', 'step', 'parent', 'cause'];
const NAMES = ['title', 'process', 'processName', 'entity', 'entityName', 'initiator'];

export interface FileProblem {
  path: string;
  reason: string;
}

function isReportedEvent(value: unknown): value is ReportedEvent {
  return isObject(value) && 'run' in value && 'type' in value && 'at' in value;
}

/** Other systems allow longer names than events do. Ids that are cut must stay apart. */
function fitted(event: ReportedEvent): ReportedEvent {
  const fields = Object.entries(event).map(([field, value]: [string, unknown]) => {
    if (field === 'labels' && isObject(value))
      return [
        field,
        Object.fromEntries(Object.entries(value).map(([key, own]) => [key, own && shorten(`${own as string}`, 400)])),
      ];
    if (typeof value !== 'string' || value.length <= NAME_LENGTH) return [field, value];
    if (IDS.includes(field)) return [field, `${shorten(value, 200)}${hash('sha256', value).slice(0, 16)}`];
    return [field, NAMES.includes(field) ? shorten(value, 200) : value];
  });
  return Object.fromEntries(fields) as ReportedEvent;
}

/** Tells each file's format from its content, and turns all of them into run events. */
export class FileImport implements Companions {
  readonly problems: FileProblem[] = [];
  /** They hold events that cannot be reported, and go to import_recording. */
  readonly recordings: SourceFile[] = [];
  private readonly items = new Map<Format, unknown[][]>();
  private readonly reported: ReportedEvent[][] = [];
  private logs: SourceFile[] = [];

  constructor(
    private readonly overrides: Overrides,
    private readonly formats: readonly Format[] = FORMATS,
  ) {}

  get filing(): Omit<Overrides, 'status'> {
    const { process, entity, team } = this.overrides;
    return { process, entity, team };
  }

  add(file: SourceFile): void {
    this.noting(file.path, () => {
      if (file.text.trim() === '') throw new Unreadable('It is empty.');
      if (isRecording(file.text)) {
        readRecording(file.text);
        this.recordings.push(file);
        return;
      }
      if (/^\s*\[\s*\]\s*$/.test(file.text)) throw new Unreadable('It holds no run: it is an empty list.');
      const syntax = syntaxOf(file);
      let values: unknown[] = [];
      try {
        values = syntax?.parse() ?? [];
      } catch (error) {
        if (!syntax?.mayBeLog) throw error;
      }
      if (this.take(values, file.path)) return;
      if (syntax && !syntax.mayBeLog) throw this.holdsNoRun();
      // A lone CR rewrites its line, so all but the last line would be lost.
      if (!file.text.includes('\n') && file.text.trim().includes('\r'))
        throw new Unreadable('Its lines end in CR alone. Save it with LF or CRLF line ends.');
      this.addLog(file);
    });
  }

  addLog(file: SourceFile): void {
    this.logs.push(file);
  }

  /** For JSON or YAML, which is never taken for a log. */
  addText(text: string, path: string): void {
    const values = this.noting(path, () => syntaxOf({ path, text })?.parse() ?? []);
    if (values) this.addDocuments(values, path);
  }

  /** For documents that are parsed already. */
  addDocuments(values: unknown[], path: string): void {
    this.noting(path, () => {
      if (!this.take(values, path)) throw this.holdsNoRun();
    });
  }

  /** Without the logs that belong to none of the documents. */
  *mappedEvents(): Generator<ReportedEvent> {
    for (const [format, items] of this.items) yield* this.checked(format.events(items.flat(), this));
  }

  *events(): Generator<ReportedEvent> {
    yield* this.mappedEvents();
    for (const format of this.formats) yield* this.checked(format.ofLogs?.(this) ?? []);
    for (const events of this.reported) yield* events;
    for (const log of this.logs) yield* plainLogEvents(log, this.overrides);
  }

  claimLogs(take: (file: SourceFile) => boolean): void {
    this.logs = this.logs.filter((log) => this.noting(log.path, () => !take(log)));
  }

  noting<Result>(path: string, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Unreadable || error instanceof Refusal)) throw error;
      this.problems.push({ path, reason: error.message });
      return undefined;
    }
  }

  /** An event that the store would refuse must not take the rest of its request with it. */
  private *checked(events: Iterable<ReportedEvent>): Generator<ReportedEvent> {
    for (const mapped of events) {
      const event = fitted(overridden(mapped, this.overrides));
      if (this.noting(`${event.type} of the run ${quote(event.run)}`, () => checkEvent(event, 'importer'))) yield event;
    }
  }

  private take(values: unknown[], path: string): boolean {
    if (objectAt(values[0]).runlens === 'recording')
      throw new Unreadable(
        'It is a recording. Send it as it was exported, one object a line, to runlens import or import_recording.',
      );
    if (values.some(isReportedEvent)) {
      const events = values.map((item) => overridden(item, this.overrides));
      Array.from(readBatch(events, 'importer'));
      this.reported.push(events as ReportedEvent[]);
      return true;
    }
    const found = this.formats.map((format) => [format, format.read(values, path)] as const);
    for (const [format, items] of found)
      if (items.length > 0 && !this.items.get(format)?.push(items)) this.items.set(format, [items]);
    return found.some(([, items]) => items.length > 0);
  }

  private holdsNoRun(): Unreadable {
    return new Unreadable(
      `It holds no run: no ${this.formats.map(({ holds }) => holds).join('; no ')}; no Runlens events.`,
    );
  }
}
