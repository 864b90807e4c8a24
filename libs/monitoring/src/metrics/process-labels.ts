import type { Catalog } from '#catalog/catalog';

export const MAX_REPORTED_PROCESSES = 200;
/** No slug holds a star. */
const OTHER = '*other*';
export const NO_PROCESS = '*none*';

/**
 * Bounds the label `process`, whose values reporters choose. A process keeps its place for as long as it has runs to
 * show, so a stream of new names can neither push it out nor make new series at every scrape.
 */
export class ProcessLabels {
  private readonly placed = new Set<string>();

  /** The label of each process, given how many runs each has to show. */
  assign(runs: ReadonlyMap<string, number>, catalog: Catalog): (process: string) => string {
    const { placed } = this;
    // These are as many as people have defined.
    const executed = new Set(
      catalog
        .of('Process')
        .sorted()
        .flatMap(({ slug, elements }) => (elements ? slug : [])),
    );
    const isExempt = (process: string): boolean => process === NO_PROCESS || executed.has(process);
    for (const process of placed) if (!runs.has(process)) placed.delete(process);
    const busiest = placed.size < MAX_REPORTED_PROCESSES ? [...runs].toSorted((a, b) => b[1] - a[1]) : [];
    for (const [process] of busiest)
      if (placed.size < MAX_REPORTED_PROCESSES && !isExempt(process)) placed.add(process);
    return (process) => (placed.has(process) || isExempt(process) ? process : OTHER);
  }
}
