import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { printTable } from './measure.js';
import { startServer } from './server.js';
import { definitionsFor, openLoad } from './soak-load.js';
import type { Work } from './soak-load.js';
import type { Sample } from './soak-probe.js';

const SAMPLES = 20;
const FIGURES = ['residentMb', 'heapMb', 'externalMb', 'handles'] as const;

/** By least squares, in units a minute. */
function slopeOf(samples: Sample[], figure: keyof Sample): number {
  const mean = (of: (sample: Sample) => number): number =>
    samples.reduce((sum, sample) => sum + of(sample), 0) / samples.length;
  const middle = mean(({ minute }) => minute);
  return mean((sample) => (sample.minute - middle) * sample[figure]) / mean(({ minute }) => (minute - middle) ** 2);
}

/** Work starts on a clock. A kind whose last turn has not ended misses its turn, so that nothing piles up. */
async function keepBusy(works: Work[], minutes: number, roundsASecond: number): Promise<void> {
  const tallies = works.map(() => ({ done: 0, failed: 0, busy: undefined as Promise<unknown> | undefined }));
  const end = performance.now() + minutes * 60_000;
  for (let round = 0; performance.now() < end; round++) {
    for (const [i, [name, every, work]] of works.entries()) {
      const tally = tallies[i]!;
      if (round % every !== 0) continue;
      tally.busy ??= work(round)
        .then(() => tally.done++)
        .catch((error: unknown) => tally.failed++ === 0 && console.error(`${name}: ${String(error)}`))
        .finally(() => (tally.busy = undefined));
    }
    await sleep(1000 / roundsASecond);
  }
  for (const { busy } of tallies) await busy;
  printTable(
    ['Work', 'Done', 'Failed'],
    tallies.map(({ done, failed }, i) => [works[i]![0], `${done}`, `${failed}`]),
  );
  if (tallies.some(({ failed }) => failed > 0)) process.exitCode = 1;
}

function printMemory(samples: Sample[]): void {
  const late = samples.slice(Math.floor(samples.length / 2));
  printTable(
    ['Minute', 'Resident, MB', 'Heap after a collection, MB', 'Outside the heap, MB', 'Handles'],
    [
      ...samples.map((sample) => [sample.minute, ...FIGURES.map((figure) => sample[figure])]),
      ['Slope over the second half, a minute', ...FIGURES.map((figure) => slopeOf(late, figure).toFixed(3))],
    ],
  );
  console.log(`\nThe server used ${(slopeOf(late, 'processorSeconds') / 60).toFixed(2)} of a core.`);
}

export async function benchSoak(folder: string, minutes: number, roundsASecond: number): Promise<void> {
  mkdirSync(folder);
  let calls = 0;
  const receiver = createServer((request, reply) =>
    request.resume().on('end', () => reply.writeHead(++calls % 4 === 0 ? 503 : 200).end('{}')),
  ).listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  const samplesFile = join(folder, 'samples.ndjson');
  const server = await startServer(join(folder, 'data'), ['--grpc-port', '0'], {
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --import=${import.meta.resolve('./soak-probe.js')}`,
    SOAK_SAMPLES: samplesFile,
    SOAK_EVERY_MS: `${(minutes * 60_000) / SAMPLES}`,
  });
  try {
    const { port } = receiver.address() as AddressInfo;
    await server.rest('/definitions', { definitions: definitionsFor(`http://127.0.0.1:${port}/`) });
    const load = await openLoad(server);
    await keepBusy(load.works, minutes, roundsASecond);
    await load.close();
    const lines = readFileSync(samplesFile, 'utf8').trim().split('\n');
    printMemory(lines.map((line) => JSON.parse(line) as Sample));
  } finally {
    await server.stop();
    receiver.close();
  }
}
