import type { LogAnswer } from '#runs/logs/get-run-log';
import { ROOMY, withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { note, numbered, print, printJson } from '../terminal.js';

interface Options {
  step?: string;
  attempt?: number;
  stepAttempt?: number;
  tail?: number;
  search?: string;
  regex?: boolean;
  json?: boolean;
}

export function logs(settings: Settings, { step, tail, json, ...same }: Options, reference: string): Promise<void> {
  return withCalls(settings, async (call) => {
    const read = (range: object): Promise<LogAnswer> =>
      call('get_run_log', { run_uuid: reference, element: step, ...same, ...ROOMY, ...range });
    if (json) return printJson(await read(tail === undefined ? { startLine: 1 } : { tail }));

    const first = await read({ startLine: 1, endLine: 1 });
    if (first.element === null) return note('No log was reported for this.');
    if (first.otherElements.length > 0)
      note(`Log of ${first.element}. Others, for --step: ${first.otherElements.join(', ')}`);
    const hints = new Set<string>();
    let startLine: number | null = Math.max(1, (first.totalLines ?? 0) - (tail ?? Infinity) + 1);
    while (startLine !== null && process.stdout.writable) {
      const page: LogAnswer = await read({ startLine });
      const lines = same.search ? numbered(page.passages) : page.passages.flatMap((passage) => passage.lines);
      if (lines.length > 0) print(lines.join('\n'));
      for (const hint of page.hints)
        if (!hint.includes('nextStartLine')) hints.add(hint.replace(/ Raise maxBytes.*/, ''));
      startLine = page.nextStartLine;
    }
    return note(...hints);
  });
}
