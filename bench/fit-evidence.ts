// Fits the weights of the evidence model, and writes them into its source.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Excerpts } from '#evidence/excerpts';
import { FEATURES, describeLines, verdictsOf } from '#evidence/features';
import { STRENGTH } from '#evidence/line-kinds';
import { passagesOf, scoreOf } from '#evidence/passages';
import { labelledLogs, shownShare, summaryOf } from './labelled-logs.js';
import { printTable } from './measure.js';

const STEPS = 150;
const SHRINKAGE = 0.03;
const FOLDS = 5;
/** A LogDx log is a repository to itself, and the only kind here that is not from Travis. */
const LOGDX_WEIGHT = 3;

const examples = labelledLogs()
  .filter(({ heldOut }) => !heldOut)
  .map((log) => {
    const excerpts = new Excerpts();
    excerpts.push(log.text);
    return { log, lines: describeLines(excerpts, (text) => text) };
  });
const names = [...FEATURES, ...Object.keys(STRENGTH)];
const tables = examples.map(({ log, lines }) => {
  const worded = lines.filter(({ text }) => /\p{L}/u.test(text));
  const labelled = worded.map(({ line }) => Number(log.causes.some((cause) => cause.has(line))));
  const count = labelled.reduce((sum, one) => sum + one, 0);
  const rows = worded.map(({ kind, features }) =>
    Float64Array.from(names, (name, k) => (k < FEATURES.length ? features[FEATURES[k]!] : Number(name === kind))),
  );
  return {
    group: log.group,
    rows,
    wanted: labelled.map((one) => one / count),
    weight: count === 0 ? 0 : log.set === 'logdx' ? LOGDX_WEIGHT : 1,
  };
});

/** Within each log, a softmax over the lines' scores should fall evenly on the labelled ones. It descends by Adam. */
function fit(uses: (group: string) => boolean): Record<string, number> {
  const used = tables.filter(({ group, weight }) => weight > 0 && uses(group));
  const total = used.reduce((sum, { weight }) => sum + weight, 0);
  const [weights, mean, square] = [0, 1, 2].map(() => new Float64Array(names.length)) as [
    Float64Array,
    Float64Array,
    Float64Array,
  ];
  for (let step = 1; step <= STEPS; step++) {
    const slope = weights.map((weight) => SHRINKAGE * weight);
    for (const { rows, wanted, weight } of used) {
      const odds = rows.map((row) => Math.exp(row.reduce((sum, value, k) => sum + value * weights[k]!, 0)));
      const all = odds.reduce((sum, one) => sum + one, 0);
      rows.forEach((row, i) => {
        const miss = (weight / total) * (odds[i]! / all - wanted[i]!);
        for (let k = 0; k < row.length; k++) slope[k]! += miss * row[k]!;
      });
    }
    slope.forEach((own, k) => {
      mean[k] = 0.8 * mean[k]! + 0.2 * own;
      square[k] = 0.98 * square[k]! + 0.02 * own ** 2;
      const rate = 0.15 * (1 - step / (STEPS + 10));
      weights[k]! -= (rate * mean[k]) / (1 - 0.8 ** step) / (Math.sqrt(square[k] / (1 - 0.98 ** step)) + 1e-9);
    });
  }
  return Object.fromEntries(names.map((name, k) => [name, Number(weights[k]!.toFixed(2))]));
}

const groups = [...new Set(tables.map(({ group }) => group))].toSorted();
const folds = Array.from({ length: FOLDS }, (_, fold) => fit((group) => groups.indexOf(group) % FOLDS !== fold));
const crossChecked = (set: string): number[] =>
  examples
    .filter(({ log }) => log.set === set)
    .map(({ log, lines }) => {
      const scores = lines.map((line) => scoreOf(line, folds[groups.indexOf(log.group) % FOLDS]));
      return shownShare(log, passagesOf(lines, scores, verdictsOf(lines)));
    });
printTable(
  ['Cross-validated by repository', 'Logs', 'Half shown, %', 'Wholly shown, %'],
  ['logchunks', 'logdx'].map((set) => [set, ...summaryOf(crossChecked(set))]),
);

const sorted = Object.entries(fit(() => true)).toSorted((a, b) => b[1] - a[1]);
writeFileSync(
  join(import.meta.dirname, '../../libs/evidence/src/weights.ts'),
  `/** What each feature of a line adds to its score. \`npm run fit\` writes this file. */
export const WEIGHTS: Record<string, number> = {\n${sorted.map(([name, weight]) => `  ${name}: ${weight},\n`).join('')}};\n`,
);
