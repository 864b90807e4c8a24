import { FORMAT_VERSION } from './event-log.js';

/** The log cannot be read as it was written. Nothing may mend or replace it unasked, since it is the only truth. */
export class LogDamaged extends Error {
  constructor(
    readonly where: string,
    readonly why: string,
  ) {
    super(`The event log ${where} is damaged: ${why}.`);
  }
}

/** Damage if the views hold the position. One that a caller kept may only be of a log that was put back since. */
export class BeyondEnd extends LogDamaged {}

export class NewerFormat extends Error {
  constructor(where: string, format: number) {
    super(`${where} has format ${format}, and this Runlens reads up to ${FORMAT_VERSION}. Upgrade Runlens.`);
  }
}

/** Trouble with a server, which every call meets for as long as it lasts. It is told only now and then. */
export class Outage extends Error {}

/** The log's server cannot be reached, or does not answer. `where` holds no password. */
export class LogUnavailable extends Outage {
  constructor(where: string, why: string) {
    super(`The event log ${where} cannot be reached: ${why}`);
  }
}

export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

/** SQLite tells a quota or a limit on the size of files only as a failed write. The number is PostgreSQL's. */
export function isDiskFull(error: unknown): boolean {
  return /^(?:SQLITE_(?:FULL|IOERR_WRITE|IOERR_SHMSIZE)|ENOSPC|EDQUOT|EFBIG|53100)$/.test(codeOf(error) ?? '');
}

/** The log gives its own as LogDamaged, so outside its adapter this is about the view file. */
export function isCorrupt(error: unknown): boolean {
  return /^SQLITE_(?:CORRUPT|NOTADB)/.test(codeOf(error) ?? '');
}
