import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Written } from '#catalog/read-definitions';
import type { Plan } from '#engine/plan/plan';
import { messageOf } from '#operations/refusal';
import { readRecording } from '#sources/recording/recording';
import { planFrom, readDefinitions } from '#testing/definitions';
import { RecordedRun } from '#testing/recorded-run';
import { replay } from '#testing/replay';
import { divergenceLines, endingText, pathLines } from '#testing/standing';
import type { ReplayResult, Scripted, WhatIf } from '#testing/types';
import { junitXml } from '../junit.js';
import { pairsOf } from '../pairs.js';
import { filesAt, readText } from '../read-files.js';
import { parseJsonArgument } from '../settings.js';
import type { Settings } from '../settings.js';
import { typed } from '../start-flags.js';
import { paint, plural, print, printJson } from '../terminal.js';

const SHOWN_STEPS = 30;

interface Options {
  against?: string[];
  outcome?: string[];
  param?: string[];
  assume?: boolean;
  junit?: string;
  json?: boolean;
}

type Replayed = { file: string } & (ReplayResult | { error: string });

function whatIfOf({ outcome, param, assume }: Options): (plan: Plan) => WhatIf {
  const outcomes = new Map<string, Scripted[]>();
  for (const [step, text] of pairsOf('--outcome', outcome)) {
    const scripted = text.trimStart().startsWith('{') ? (parseJsonArgument('--outcome', text) as Scripted) : text;
    outcomes.set(step, [...(outcomes.get(step) ?? []), scripted]);
  }
  const given = pairsOf('--param', param);
  return ({ process: { parameters = {} } }) => ({
    outcomes: Object.fromEntries(outcomes),
    parameters: Object.fromEntries(given.map(([name, text]) => [name, typed(text, parameters[name])])),
    otherwise: assume ? 'Success' : undefined,
  });
}

/** Many recordings are of one process under one version, and its plan is checked once for them all. */
function planner(written: Written[] | undefined): (pinned: Plan) => Plan {
  const plans = new Map<string, Plan>();
  return (pinned) => {
    if (!plans.has(pinned.version))
      plans.set(pinned.version, written ? planFrom(written, pinned.process.slug, pinned) : pinned);
    return plans.get(pinned.version)!;
  };
}

function detailsOf(result: Replayed): string[] {
  if ('error' in result) return [result.error];
  const { divergence } = result;
  return [
    ...(divergence ? divergenceLines(divergence) : []),
    endingText(result),
    ...pathLines(result, SHOWN_STEPS).map((line) => `  ${line}`),
  ];
}

export async function replayFiles(_settings: Settings, options: Options, paths: string[]): Promise<number> {
  const { against, outcome, param, assume, junit, json } = options;
  const [whatIfFor, planFor] = [whatIfOf(options), planner(against && readDefinitions(against))];
  const files = paths.flatMap((path) => filesAt(path, /\.(?:ndjson|jsonl)(?:\.gz)?$/i));
  if (files.length === 0) throw new Error(`There is no .ndjson file in ${paths.join(', ')}.`);
  const results: Replayed[] = [];
  for (const file of files) {
    try {
      const recorded = new RecordedRun(readRecording((await readText(file)).text));
      const plan = planFor(recorded.plan);
      results.push({ file, ...replay(recorded, plan, whatIfFor(plan)) });
    } catch (error) {
      results.push({ file, error: messageOf(error) });
    }
  }

  // A what-if is meant to go another way.
  const asks = (outcome ?? param) !== undefined;
  const verdictOf = (result: Replayed): 'error' | 'failure' | undefined =>
    'error' in result ? 'error' : result.divergence && !asks ? 'failure' : undefined;
  if (junit) {
    mkdirSync(dirname(junit), { recursive: true });
    const cases = results.map((result) => ({
      name: result.file,
      verdict: verdictOf(result),
      details: detailsOf(result),
    }));
    writeFileSync(junit, junitXml('runlens replay', cases));
  }
  const bad = results.filter(verdictOf).length;
  if (json) printJson({ results });
  else {
    for (const result of results) {
      const verdict = verdictOf(result);
      const word = verdict
        ? paint('red', verdict === 'error' ? 'error   ' : 'diverges')
        : asks
          ? 'what if '
          : paint('green', 'ok      ');
      const details = verdict || asks || assume ? detailsOf(result) : [];
      print(`${word}  ${result.file}`, ...details.map((line) => `  ${line.replace(/\p{C}/gu, ' ')}`));
    }
    if (!asks) print(`${results.length - bad} of ${plural(results.length, 'recording')} replayed with no divergence.`);
  }
  return bad > 0 ? 1 : 0;
}
