import { promisify } from 'node:util';
import { deflateRaw, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { EventLog, NewEvent, StoredEvent } from '#event-log/event-log';
import type { Sealer } from '#event-log/sealer';
import { LogReader } from '#evidence/log-reader';
import type { Reading } from '#evidence/log-reader';
import { Redactor } from '#evidence/redactor';
import { MASK } from '#evidence/secret-patterns';
import { placeChunks, unsettledRuns } from './place-chunks.js';
import type { Chunk, Cut } from './place-chunks.js';
import { countLines, insertPiece, pieceAfter } from './step-log.js';
import type { Piece, StepLog, StoredPiece } from './step-log.js';

const READ_BATCH = 200;
const deflate = promisify(deflateRaw);

/** A stretch of a log's text, ending with LF. */
export interface Segment {
  /** The revision that tells it from any other text that was ever at this place. */
  revision: number;
  lines: number;
  text(): Promise<string>;
}

/** The logs of steps: placed by offset, redacted, and kept in streams that no view reads. */
export class LogStore {
  private readonly logs = new LRUCache<string, StepLog>({ max: 2000 });
  private readonly readers = new LRUCache<string, { reader: LogReader; read: number[] }>({ max: 32 });
  private readonly shapes = new LRUCache<string, Set<string>>({
    maxSize: 100_000,
    sizeCalculation: ({ size }) => size + 100,
  });

  constructor(
    private readonly events: EventLog,
    private readonly sealer: Sealer,
  ) {}

  async load(stream: string): Promise<StepLog> {
    const log = await this.fill(this.logs.get(stream) ?? { stream, revision: 0, pieces: [], identities: new Set() });
    this.logs.set(stream, log);
    return log;
  }

  /** The log as it would be with only some of its pieces. Its revision is the whole log's just if that is all of them. */
  async part(stream: string, has: (piece: Piece) => boolean): Promise<StepLog> {
    let left = 0;
    const log = await this.fill(
      { stream, revision: 0, pieces: [], identities: new Set() },
      (piece) => has(piece) || ++left < 0,
    );
    return { ...log, revision: log.revision - left };
  }

  private async fill(log: StepLog, has: (piece: Piece) => boolean = () => true): Promise<StepLog> {
    for (let more = true; more;) {
      const events = await this.events.read(log.stream, { from: log.revision + 1, limit: READ_BATCH });
      for (const { revision, data } of events as StoredEvent<Piece>[]) {
        if (revision !== log.revision + 1) continue;
        const { identities = [], ...piece } = data;
        log.revision++;
        if (has(piece)) insertPiece(log.pieces, { ...piece, revision });
        for (const identity of identities) log.identities.add(identity);
      }
      more = events.length === READ_BATCH;
    }
    return log;
  }

  /** Resolves, once they are durable, with how many of the chunks added text. */
  async append(stream: string, chunks: Chunk[], redactor: Redactor, after?: number): Promise<number> {
    const log = await this.load(stream);
    const { revision } = log;
    const { accepted, identities, cuts } = await placeChunks(log, chunks, (piece) => this.bytesOf(stream, piece));
    const events: NewEvent<Piece>[] = [];
    for (const cut of cuts) events.push(await this.eventOf(cut, redactor, after));
    if (events[0] && identities.length > 0) events[0].data.identities = identities;
    if (events.length > 0) await this.events.append(stream, revision, events);
    return accepted;
  }

  /** The text in order. Until the step has `ended`, its last line may still be cut in the middle of a secret. */
  async segments(log: StepLog, redactor: Redactor, ended: boolean): Promise<Segment[]> {
    const { stream } = log;
    const pieces = [...log.pieces];
    const runs = new Map(unsettledRuns(pieces).map((run) => [run[0], run]));
    const segments: Segment[] = [];
    for (const piece of pieces) {
      const run = runs.get(piece);
      if (piece.lines > 0) {
        const text = async (): Promise<string> => redactor.known((await this.bytesOf(stream, piece)).toString());
        segments.push({ revision: piece.revision, lines: piece.lines, text });
      } else if (run) {
        const bytes = Buffer.concat(await Promise.all(run.map((part) => this.bytesOf(stream, part))));
        const cutBefore = piece.from > 0 && pieces[pieceAfter(pieces, piece.from - 1)]?.to !== piece.from;
        const cutAfter = !ended || run.at(-1) !== pieces.at(-1);
        const text = maskCutWords(redactor.log(bytes.toString()), cutBefore, cutAfter).replace(/(?<!\n)$/, '\n');
        segments.push({ revision: -log.revision, lines: countLines(text), text: async () => text });
      }
    }
    return segments;
  }

  /** Reads a log for evidence. `familiar` holds the shapes of a passing run's lines. */
  async read(log: StepLog, redactor: Redactor, familiar?: ReadonlySet<string>): Promise<Reading> {
    return this.withReader(log, redactor, (reader) => reader.result({ familiar }));
  }

  async shapesOf(stream: string): Promise<ReadonlySet<string>> {
    const log = await this.load(stream);
    const key = `${stream} ${log.revision}`;
    const shapes = this.shapes.get(key) ?? (await this.withReader(log, new Redactor(), (reader) => reader.shapes()));
    this.shapes.set(key, shapes);
    return shapes;
  }

  /** For logs that have been deleted. */
  forget(streams: string[]): void {
    const gone = new Set(streams);
    for (const stream of streams) this.logs.delete(stream);
    for (const cache of [this.readers, this.shapes])
      for (const key of [...cache.keys()].filter((own) => gone.has(own.split(' ')[0]!))) cache.delete(key);
  }

  /** A log that only grew since the last reading is read from where that stopped. */
  private async withReader<Result>(
    log: StepLog,
    redactor: Redactor,
    use: (reader: LogReader) => Result,
  ): Promise<Result> {
    const key = `${log.stream} ${redactor.knownCount}`;
    const segments = await this.segments(log, redactor, true);
    // Taken out while in use, so that two readings at once cannot feed one reader.
    const kept = this.readers.get(key);
    this.readers.delete(key);
    const grew = kept?.read.every((revision, i) => segments[i]?.revision === revision);
    const { reader, read } = kept && grew ? kept : { reader: new LogReader(), read: [] };
    const unfinished = segments.length > 0 && segments.at(-1)!.revision < 0 ? segments.pop() : undefined;
    for (const segment of segments.slice(read.length)) {
      reader.push(await segment.text());
      read.push(segment.revision);
    }
    const reading = use(unfinished ? reader.copy().push(await unfinished.text()) : reader);
    this.readers.set(key, { reader, read });
    return reading;
  }

  private async eventOf(
    { from, bytes, whole, at }: Cut,
    redactor: Redactor,
    after: number | undefined,
  ): Promise<NewEvent<Piece>> {
    const range = { from, to: from + bytes.length, at, after };
    if (!whole)
      return { type: 'LinePartSealed', version: 1, data: { ...range, lines: 0 }, bytes: this.sealer.seal(bytes) };
    const text = redactor.log(bytes.toString());
    const data = { ...range, lines: countLines(text) };
    return { type: 'LinesStored', version: 1, data, bytes: await deflate(text, { level: 3 }) };
  }

  private async bytesOf(stream: string, { revision, lines }: StoredPiece): Promise<Buffer> {
    const [event] = await this.events.read(stream, { from: revision, limit: 1 });
    return lines > 0 ? inflateRawSync(event!.bytes!) : this.sealer.open(event!.bytes!);
  }
}

/** Beside missing text, a word that looks random may be half of a secret. */
function maskCutWords(text: string, before: boolean, after: boolean): string {
  const mask = (word: string): string => (/\d|[a-z][A-Z]/.test(word) && /[a-z]/i.test(word) ? MASK : word);
  const head = before ? text.replace(/^[\w+/=.-]{6,}/, mask) : text;
  return after ? head.slice(0, -200) + head.slice(-200).replace(/[\w+/=.-]{6,}$/, mask) : head;
}
