export async function timeMs(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const median = (all: number[]): number => all.toSorted((a, b) => a - b)[Math.floor(all.length / 2)]!;

/** The median time of each piece of work. They take turns, so that a busy moment falls on all of them alike. */
export async function medians(works: (() => unknown)[], rounds: number, warmUps: number): Promise<number[]> {
  const times = works.map((): number[] => []);
  for (let round = -warmUps; round < rounds; round++) {
    for (const [i, work] of works.entries()) {
      const ms = await timeMs(work);
      if (round >= 0) times[i]!.push(ms);
    }
  }
  return times.map(median);
}

export function printTable(header: string[], rows: (string | number)[][]): void {
  const cell = (value: string | number): string =>
    typeof value === 'number' ? value.toFixed(value < 100 ? 1 : 0) : value;
  console.log(
    ['', ...[header, header.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`)].join('\n'),
  );
}
