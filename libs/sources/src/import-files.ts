import { isObject, matchWord } from '#operations/json';
import { Refusal, messageOf } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import { readBatch } from '#runs/report/read-batch';
import type { Annotation } from './github/documents.js';
import { GithubImport } from './github/github-import.js';
import { plainLogEvents } from './plain-log/plain-log-events.js';
import { Unreadable } from './source-file.js';
import type { Overrides, SourceFile } from './source-file.js';

const JSON_NAME = /\.(?:json|jsonl|ndjson)(?:\.gz)?$/i;

export interface FileProblem {
  path: string;
  reason: string;
}

function faultOf(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    // The parser's message quotes the text, which may hold a secret.
    return messageOf(error).replace(/, (?:\.\.\.)?".*/s, '');
  }
}

/** Read whole, a file with one value a line is always faulted at its second. */
function notJson(text: string): Unreadable {
  const lines = text.split('\n');
  const bad = lines.findIndex((line) => line.trim() !== '' && faultOf(line) !== undefined);
  return bad > lines.findIndex((line) => line.trim() !== '')
    ? new Unreadable(`Line ${bad + 1} is not valid JSON: ${faultOf(lines[bad]!)}.`)
    : new Unreadable(`It is not valid JSON: ${faultOf(text)}.`);
}

/** One JSON value, one a line, or pages run together as `gh api --paginate` prints them. */
function parseValues(text: string): unknown[] {
  try {
    return [JSON.parse(text)];
  } catch {
    try {
      // Inside a string, a line end is escaped, and so is the quote that follows the brace here.
      return JSON.parse(`[${text.replace(/([}\]])(?:[ \t]*\n\s*(?=[{[])|(?=\[?\{\s*"\w+":))/g, '$1,')}]`) as unknown[];
    } catch {
      throw notJson(text);
    }
  }
}

function isReportedEvent(value: unknown): value is ReportedEvent {
  return isObject(value) && 'run' in value && 'type' in value && 'at' in value;
}

function overridden(value: unknown, { process, entity, team }: Overrides): unknown {
  if (!isObject(value) || !matchWord(['RunStarted', 'RunDescribed'], String(value.type))) return value;
  return {
    ...value,
    ...(process && { process, processName: undefined }),
    ...(entity && { entity, entityName: undefined }),
    ...(team && { team }),
  };
}

/** Tells each file's format from its content, and turns all of them into run events. */
export class FileImport {
  readonly problems: FileProblem[] = [];
  private readonly github: GithubImport;
  private readonly reported: ReportedEvent[][] = [];
  private readonly annotations: [string, Annotation[]][] = [];
  private readonly logs: SourceFile[] = [];

  constructor(private readonly overrides: Overrides) {
    this.github = new GithubImport(overrides);
  }

  add(file: SourceFile): void {
    this.noting(file.path, () => {
      if (file.text.trim() === '') throw new Unreadable('It is empty.');
      const looksLikeJson = /^\s*(?:\[\s*)*\{\s*"/.test(file.text.slice(0, 4096));
      const mustBeJson =
        JSON_NAME.test(file.path) || (looksLikeJson && !/\.(?:log|txt|out)(?:\.gz)?$/i.test(file.path));
      try {
        if ((mustBeJson || looksLikeJson) && this.addJson(file)) return;
      } catch (error) {
        if (mustBeJson) throw error;
      }
      if (mustBeJson)
        throw new Unreadable('It holds no GitHub Actions run, job or annotations, and no Runlens events.');
      // A lone CR rewrites its line, so all but the last line would be lost.
      if (!file.text.includes('\n') && file.text.trim().includes('\r'))
        throw new Unreadable('Its lines end in CR alone. Save it with LF or CRLF line ends.');
      this.logs.push(file);
    });
  }

  *events(): Generator<ReportedEvent> {
    for (const [path, annotations] of this.annotations)
      this.noting(path, () => this.github.addAnnotations(path, annotations));
    const plain = this.logs.filter((log) => this.noting(log.path, () => !this.github.addLog(log)));
    yield* this.github.events();
    for (const events of this.reported) yield* events;
    for (const log of plain) yield* plainLogEvents(log, this.overrides);
  }

  private addJson({ path, text }: SourceFile): boolean {
    const values = parseValues(text);
    const items = values.flat();
    if (items.some(isReportedEvent)) {
      const events = items.map((item) => overridden(item, this.overrides));
      readBatch(events, 'importer');
      this.reported.push(events as ReportedEvent[]);
      return true;
    }
    const annotations = this.github.addDocuments(values);
    if (annotations?.length) this.annotations.push([path, annotations]);
    return annotations !== undefined;
  }

  private noting<Result>(path: string, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Unreadable || error instanceof Refusal)) throw error;
      this.problems.push({ path, reason: error.message });
      return undefined;
    }
  }
}
