import { promisify } from 'node:util';
import { deflateRaw, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { RevisionConflict } from '#event-log/event-log';
import type { EventLog, NewEvent, StoredEvent } from '#event-log/event-log';
import { allPaced, pacer } from '#event-log/pace';
import type { Sealer } from '#event-log/sealer';
import { LogReader } from '#evidence/log-reader';
import type { Reading } from '#evidence/log-reader';
import { Redactor } from '#evidence/redactor';
import { MASK } from '#evidence/secret-patterns';
import { LOGS_REMOVED, RUN_EXPIRED } from '../retention/markers.js';
import { runUuidOf } from '../state/run-store.js';
import { placeChunks, unsettledRuns } from './place-chunks.js';
import type { Chunk, Cut } from './place-chunks.js';
import { countLines, insertPiece, pieceAfter, runOfLog } from './step-log.js';
import type { Piece, StepLog, StoredPiece } from './step-log.js';

const READ_BATCH = 200;
const READ_AHEAD_BYTES = 1024 * 1024;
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
  private readonly expired = new LRUCache<string, true>({ max: 10_000 });

  constructor(
    private readonly events: EventLog,
    private readonly sealer: Sealer,
    private readonly isShared: boolean,
  ) {}

  load(stream: string): Promise<StepLog> {
    const log = this.logs.get(stream) ?? { stream, revision: 0, pieces: [], identities: new Set() };
    // Kept before it is read, so that a read under way cannot bring back a log that is forgotten meanwhile.
    this.logs.set(stream, log);
    return this.fill(log);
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
    const events = await allPaced(cuts, pacer(), (cut) => this.eventOf(cut, redactor, after));
    if (events[0] && identities.length > 0) events[0].data.identities = identities;
    if (events.length === 0) return accepted;
    await this.events.append(stream, revision, events).catch((error: unknown) => {
      // The stream may have been deleted, which reading on from its last revision would never show.
      this.logs.delete(stream);
      throw error;
    });
    return accepted;
  }

  /** The text in order. Until the step has `ended`, its last line may still be cut in the middle of a secret. */
  async segments(log: StepLog, redactor: Redactor, ended: boolean): Promise<Segment[]> {
    const { stream } = log;
    const pieces = [...log.pieces];
    const runs = new Map(unsettledRuns(pieces).map((run) => [run[0], run]));
    const segments: Segment[] = [];
    const bytesOf = this.readingAhead(stream, pieces);
    for (const piece of pieces) {
      const run = runs.get(piece);
      if (piece.lines > 0) {
        const text = async (): Promise<string> => redactor.known((await bytesOf(piece)).toString());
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

  /** For runs whose logs are deleted. A stream may then begin again, with other text at the same revisions. */
  forget(uuids: string[]): void {
    const gone = new Set(uuids);
    for (const cache of [this.logs, this.readers, this.shapes])
      for (const key of [...cache.keys()].filter((own) => gone.has(runOfLog(own)))) cache.delete(key);
  }

  /** Learns from the runs' events what another node deletes. */
  hear(events: StoredEvent[]): void {
    const changed: string[] = [];
    for (const { stream, type } of events) {
      const uuid = runUuidOf(stream);
      if (type === RUN_EXPIRED) this.expired.set(uuid, true);
      // A call under way may read a log between the marker and its deletion, so the start of a new one counts too.
      if (type === RUN_EXPIRED || type === LOGS_REMOVED || (type === 'LogStarted' && this.expired.has(uuid)))
        changed.push(uuid);
    }
    if (changed.length > 0) this.forget(changed);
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
    const pace = pacer();
    for (const segment of segments.slice(read.length)) {
      await pace();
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

  /** On a shared log, neighbouring pieces are fetched in one turn, so that a log in many parts takes few round trips. */
  private readingAhead(stream: string, pieces: StoredPiece[]): (piece: StoredPiece) => Promise<Buffer> {
    if (!this.isShared) return (piece) => this.bytesOf(stream, piece);
    const groups = new Map<StoredPiece, StoredPiece[]>();
    let group: StoredPiece[] = [];
    for (const piece of pieces.filter(({ lines }) => lines > 0)) {
      if (group.length === READ_BATCH || piece.to - (group[0] ?? piece).from > READ_AHEAD_BYTES) group = [];
      group.push(piece);
      groups.set(piece, group);
    }
    let fetched = new Map<StoredPiece, Buffer>();
    return async (piece) => {
      const fetch = async (own: StoredPiece): Promise<[StoredPiece, Buffer]> => [own, await this.bytesOf(stream, own)];
      if (!fetched.has(piece)) fetched = new Map(await Promise.all(groups.get(piece)!.map(fetch)));
      return fetched.get(piece)!;
    };
  }

  private async bytesOf(stream: string, { revision, lines }: StoredPiece): Promise<Buffer> {
    const [event] = await this.events.read(stream, { from: revision, limit: 1 });
    if (event) return lines > 0 ? inflateRawSync(event.bytes!) : this.sealer.open(event.bytes!);
    // It was removed since it was loaded. A write starts again, and a reader is told to.
    this.forget([runOfLog(stream)]);
    throw new RevisionConflict(stream, revision);
  }
}

/** Beside missing text, a word that looks random may be half of a secret. */
function maskCutWords(text: string, before: boolean, after: boolean): string {
  const mask = (word: string): string => (/\d|[a-z][A-Z]/.test(word) && /[a-z]/i.test(word) ? MASK : word);
  const head = before ? text.replace(/^[\w+/=.-]{6,}/, mask) : text;
  return after ? head.slice(0, -200) + head.slice(-200).replace(/[\w+/=.-]{6,}$/, mask) : head;
}
