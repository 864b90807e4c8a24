import { createReadStream } from 'node:fs';
import { fingerprintOf } from '#evidence/fingerprint';
import { LineBuffer } from '#evidence/line-buffer';
import { LogReader } from '#evidence/log-reader';
import type { Reading } from '#evidence/log-reader';
import { Redactor } from '#evidence/redactor';
import { messageOf } from '#operations/refusal';
import type { Settings } from '../settings.js';
import { note, numbered, paint, print } from '../terminal.js';

async function readLog(file: string): Promise<Reading> {
  const [redactor, reader, buffer] = [new Redactor(), new LogReader(), new LineBuffer()];
  let hasLines = false;
  for await (const bytes of file === '-' ? process.stdin : createReadStream(file, { highWaterMark: 256 * 1024 })) {
    const lines = buffer.push(bytes as Buffer);
    hasLines ||= lines !== '';
    reader.push(lines);
  }
  const last = buffer.end();
  // A lone CR rewrites its line, so all but the last line would be lost.
  if (!hasLines && last.trim().includes('\r'))
    throw new Error('Its lines end in CR alone. Save it with LF or CRLF line ends.');
  return reader.push(last).result({ redact: (text) => redactor.log(text) });
}

export async function explain(_settings: Settings, { json }: { json?: boolean }, files: string[]): Promise<number> {
  let exitCode = 0;
  for (const file of files.length > 0 ? files : ['-']) {
    try {
      const { message, category, evidence, totalLines } = await readLog(file);
      const identity = { fingerprint: message && fingerprintOf(message), category };
      if (json) print(JSON.stringify({ file, message, evidence, ...identity, totalLines }));
      else print(paint('bold', `${file}: ${message ?? 'No line names a cause.'}`), ...numbered(evidence, message));
    } catch (error) {
      note(`runlens: ${file}: ${messageOf(error)}`);
      exitCode = 1;
    }
  }
  return exitCode;
}
