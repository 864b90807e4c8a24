import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text as textFrom } from 'node:stream/consumers';
import { fingerprintOf } from '#evidence/fingerprint';
import { LogReader } from '#evidence/log-reader';
import { Instance } from '#instance/instance';
import { unwrap } from '#operations/toolbox';
import { logEvents } from '#sources/log-events';
import { labelledLogs, labelsIn, shownShare, summaryOf, textOf } from './labelled-logs.js';
import type { LabelledLog } from './labelled-logs.js';
import { medians, printTable, timeMs } from './measure.js';
import { RUNLENS } from './server.js';

const GIGABYTE = 2 ** 30;

function printShares(logs: LabelledLog[]): void {
  const shares = new Map(logs.map((log) => [log, shownShare(log, new LogReader().push(log.text).result().evidence)]));
  const parts: Record<string, (log: LabelledLog) => boolean> = {
    'LogChunks, the 30 fitted repositories': ({ set, heldOut }) => set === 'logchunks' && !heldOut,
    'LogChunks, the 10 held out': ({ heldOut }) => heldOut,
    'LogChunks, all': ({ set }) => set === 'logchunks',
    'LogDx, fitted': ({ set }) => set === 'logdx',
  };
  printTable(
    ['Evidence', 'Logs', 'Half shown, %', 'Wholly shown, %'],
    Object.entries(parts).map(([name, has]) => [name, ...summaryOf(logs.filter(has).map((log) => shares.get(log)!))]),
  );
}

function printGroups(): void {
  const traces = labelsIn<{ log: string; reason: string | null }>('gitlab-labels.jsonl').map(({ log, reason }) => {
    const { message } = new LogReader().push(textOf(log)).result();
    return { reason, message, fingerprint: message ? fingerprintOf(message) : log };
  });
  const groups = [...new Set(traces.map(({ fingerprint }) => fingerprint))]
    .map((fingerprint) => traces.filter((trace) => trace.fingerprint === fingerprint))
    .toSorted((a, b) => b.length - a.length);
  const labelled = traces.filter(({ reason }) => reason);
  const pairs = labelled.flatMap((a, i) =>
    labelled.slice(i + 1).map((b) => ({ reason: a.reason === b.reason, group: a.fingerprint === b.fingerprint })),
  );
  const count = (reason: boolean, group: boolean): string =>
    String(pairs.filter((pair) => pair.reason === reason && pair.group === group).length);
  printTable(
    [`Pairs among the ${labelled.length} GitLab traces with a reason`, 'One fingerprint', 'Two'],
    [
      ['Same reason', count(true, true), count(true, false)],
      ['Different reasons', count(false, true), count(false, false)],
    ],
  );
  printTable(
    [`Largest of ${groups.length} groups`, 'Labelled reasons', 'Distinct messages'],
    groups
      .slice(0, 10)
      .map((group) => [
        String(group.length),
        [...new Set(group.flatMap(({ reason }) => reason ?? []))].join(', '),
        [...new Set(group.map(({ message }) => message?.slice(0, 200)))].join(' <br> '),
      ]),
  );
}

/** Megabytes a second through the whole command, and its peak of resident memory. */
async function explain(file: string): Promise<[number, number]> {
  const peak = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  const child = spawn(process.execPath, ['--import', peak, RUNLENS, 'explain', '--json', file], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const kilobytes = textFrom(child.stderr);
  const ms = await timeMs(() => once(child, 'exit'));
  return [statSync(file).size / 1000 / ms, Number(await kilobytes) / 1024];
}

async function printSpeed(folder: string, logs: LabelledLog[]): Promise<void> {
  const file = join(folder, 'joined.log');
  const all = Buffer.from(logs.map(({ text }) => text).join('\n'));
  appendFileSync(file, all);
  const joined = await explain(file);
  while (statSync(file).size < GIGABYTE) appendFileSync(file, all);
  const large = await explain(file);
  rmSync(file);
  const files = logs.map(({ text }, i) => {
    appendFileSync(join(folder, `${i}.log`), text);
    return join(folder, `${i}.log`);
  });
  const apartMs = await timeMs(() =>
    execFileSync(process.execPath, [RUNLENS, 'explain', '--json', ...files], { stdio: 'ignore' }),
  );
  printTable(
    ['`runlens explain`', 'MB a second', 'Peak memory, MB'],
    [
      [`The ${logs.length} logs as separate files`, all.length / 1000 / apartMs, ''],
      [`The same as one file of ${Math.round(all.length / 1e6)} MB`, ...joined],
      ['The same repeated to 1 GB', ...large],
    ],
  );
}

async function printAnswers(folder: string, logs: LabelledLog[]): Promise<void> {
  const instance = await Instance.open({ folder, onFault: console.error });
  const toolbox = instance.toolbox({});
  const [sizes, times]: [number[], number[]] = [[], []];
  for (const [i, { text, group }] of logs.entries()) {
    const base = { run: `run-${i}`, at: new Date(i * 1000).toISOString() };
    const body = [
      { ...base, type: 'RunStarted', process: 'ci', entity: group, labels: { commit: String(i), branch: 'main' } },
      { ...base, type: 'StepStarted', step: 'build' },
      ...logEvents({ ...base, step: 'build' }, text, 0),
      { ...base, type: 'StepFinished', step: 'build', status: 'Failed', exitCode: 1 },
      { ...base, type: 'RunFinished', status: 'Failed' },
    ];
    unwrap(await toolbox.call('report_run_events', { body }));
  }
  for (const i of logs.keys()) {
    const ask = async (): Promise<unknown> =>
      sizes.push(Buffer.byteLength((await toolbox.call('get_process_run', { run_uuid: `run-${i}` })).content[0].text));
    times.push(...(await medians([ask], 1, 0)));
  }
  await instance.close();
  const at = (all: number[], share: number): number => all.toSorted((a, b) => a - b)[Math.floor(share * all.length)]!;
  printTable(
    ['`get_process_run` on those logs, first call', 'Median', 'p95'],
    [
      ['Bytes', at(sizes, 0.5), at(sizes, 0.95)],
      ['ms, in process', at(times, 0.5), at(times, 0.95)],
    ],
  );
}

export async function benchEvidence(folder: string): Promise<void> {
  mkdirSync(folder);
  const logs = labelledLogs();
  printShares(logs);
  printGroups();
  await printSpeed(folder, logs);
  await printAnswers(folder, logs);
}
