import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Command } from 'commander';
import { OPERATIONS } from '#instance/operations';
import { parseInput } from '#operations/parse-input';
import { createProgram } from '../../apps/cli/src/program.js';
import { definitionsIn, startTour } from '../support/docs-tour.js';
import { PAGES, codeIn, commandsIn } from '../support/docs.js';
import type { Code } from '../support/docs.js';
import { startExamples } from '../support/examples.js';
import { rest, send } from '../support/http.js';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { ROOT, run, until } from '../support/runlens.js';

/** Gives each failure with its place, so that one run names them all. */
async function faultsOf<Item extends { at: string }>(items: Item[], check: (item: Item) => unknown) {
  const faults: string[] = [];
  for (const item of items) {
    try {
      await check(item);
    } catch (error) {
      faults.push(`${item.at}: ${(error as Error).message}`);
    }
  }
  return faults;
}

const COMMANDS = codeIn('sh', 'console', 'inline').flatMap((code) =>
  commandsIn(code.text).map((words) => ({ ...code, words })),
);

describe('the commands in the docs', () => {
  /** The real parser with nothing behind it. A sentence may name a command without what it requires. */
  function disarmed(command: Command, inline: boolean): Command {
    command.configureOutput({ writeOut: () => undefined, writeErr: () => undefined });
    if (command.commands.length === 0) command.action(() => undefined);
    for (const option of inline ? command.options : []) option.mandatory = false;
    for (const argument of inline ? command.registeredArguments : []) argument.required = false;
    for (const inner of command.commands) disarmed(inner, inline);
    return command;
  }

  async function parse({ words, language }: Pick<(typeof COMMANDS)[number], 'words' | 'language'>) {
    await disarmed(createProgram(), language === 'inline')
      .parseAsync(words, { from: 'user' })
      .catch((error) => {
        if (error.exitCode !== 0 && !(language === 'inline' && error.code === 'commander.help')) throw error;
      });
  }

  it('are commands and flags that the program has', async () => {
    expect(COMMANDS.length).toBeGreaterThan(100);
    expect(await faultsOf(COMMANDS, parse)).toEqual([]);
  });

  it.each(['runlens token make', 'A=$(npx runlens runs --faild)', 'echo | runlens exec --proces a -- b'])(
    'would not pass as %s',
    (text) => expect(parse({ words: commandsIn(text)[0]!, language: 'inline' })).rejects.toThrow(/unknown/),
  );
});

describe('the tool calls in the docs', () => {
  const onCommandLine = COMMANDS.filter(({ words }) => words[0] === 'call' && /^[a-z]/.test(words[1] ?? '')).map(
    ({ at, words: [, tool, json = '{}'] }) => ({ at, tool, json }),
  );
  const overRpc = codeIn('sh', 'console').flatMap(({ at, text }) =>
    [...text.matchAll(/"params":\{"name":"(\w+)","arguments":([^']*)\}\}'/g)].map(([, tool, json]) => ({
      at,
      tool,
      json,
    })),
  );
  const underItsName = codeIn('inline', 'json')
    .filter(({ heading, text }) => /^[a-z]+_\w+$/.test(heading) && /^\{\s*"(?:body|\w+_uuid)"/.test(text))
    .map(({ at, heading, text }) => ({ at, tool: heading, json: text }));

  it("fit their tools' inputs", async () => {
    expect(Math.min(onCommandLine.length, underItsName.length)).toBeGreaterThan(4);
    const faults = await faultsOf([...onCommandLine, ...overRpc, ...underItsName], ({ tool, json }) => {
      const operation = OPERATIONS.find(({ name }) => name === tool);
      if (!operation) throw new Error(`There is no tool ${tool}.`);
      parseInput(operation.input, JSON.parse(json!));
    });
    expect(faults).toEqual([]);
  });
});

describe('the definitions in the docs', () => {
  let lens: Lens;
  beforeAll(async () => {
    lens = await openInstance();
    const files = [
      'catalog.yaml',
      'agents/worktree/worktree.yaml',
      'agents/delivery/catalog.yaml',
      'agents/delivery/process.yaml',
    ];
    await lens.apply(
      ...files.flatMap((name) => definitionsIn(readFileSync(join(ROOT, 'examples', name), 'utf8'))),
      { kind: 'AgentProvider', slug: 'claude', type: 'claude-code' },
      { kind: 'AgentProvider', slug: 'codex', type: 'codex' },
    );
  });
  afterAll(() => lens.close());

  it('apply, in a dry run on top of the examples', async () => {
    const blocks = codeIn('yaml').filter(({ text }) => /\bkind: /.test(text));
    expect(blocks.length).toBeGreaterThan(10);
    const apply = ({ text }: Code) =>
      lens.call('apply_definitions', { body: { files: [{ name: 'block.yaml', text }], dryRun: true } });
    expect(await faultsOf(blocks, apply)).toEqual([]);
  });
});

describe('the links in the docs', () => {
  const links = PAGES.flatMap(({ path, links: all }) =>
    all
      .filter((link) => !/^\w+:/.test(link))
      .map((link) => {
        const [file, anchor] = link.split('#');
        return { at: `${path} to ${link}`, target: file ? join(dirname(path), file) : path, anchor };
      }),
  );

  it('lead to files and headings that exist', () => {
    expect(links.length).toBeGreaterThan(100);
    const broken = links.filter(({ target, anchor }) =>
      anchor ? !PAGES.find(({ path }) => path === target)?.anchors.includes(anchor) : !existsSync(join(ROOT, target)),
    );
    expect(broken.map(({ at }) => at)).toEqual([]);
  });

  it("stay inside the package, in the user's pages", async () => {
    const { stdout } = await run('npm', ['pack', '--dry-run', '--json', '--ignore-scripts', '--offline'], {
      cwd: ROOT,
    });
    const packed: string[] = JSON.parse(stdout)[0].files.map(({ path }: any) => `${path}/`);
    const outside = links
      .filter(({ at }) => !/^(?:README|docs\/(?:architecture|performance))\.md/.test(at))
      .filter(({ target }) => !packed.some((path) => path.startsWith(join(target, '/'))));
    expect(outside.map(({ at }) => at)).toEqual([]);
  });
});

const CANNOT_RUN: [RegExp, why: string][] = [
  [/^npm (?:start|test|ci|install|run)|npm root -g/m, 'It builds or tests a clone, or needs a global install.'],
  [/\.\.\/shared/, 'Its files are not in the repository.'],
  [/postgres:\/\//, 'It needs PostgreSQL, which test/cluster has.'],
  [/^grpcurl /m, 'It needs grpcurl.'],
  [/runlens sync/, 'It calls an outside service.'],
  [/^(?:argo|kubectl|temporal) /m, 'It reads from another system.'],
  [/runlens doctor|junit\.xml/, 'It shows what a failure looks like.'],
];

/** What a reader does in place of these words. */
const AS_TYPED: [string | RegExp, string][] = [
  [/^(?:runlens serve|node examples\/service\.mjs) &.*/m, ''],
  [/npx runlens/g, 'runlens'],
  [/node examples\/ask\.mjs/g, 'node "$ROOT/examples/ask.mjs"'],
  [/^runlens (?:check deploy ledger|exec .*(?:exit 1'|2>\/dev\/null))/m, 'if $&; then exit 1; fi'],
  ['OPS-7 --follow', 'OPS-7 --follow & follower=$!'],
  [
    'runlens --as dev1 decide RUN approve',
    `until RUN=$(runlens runs --condition awaitingApproval --json | grep -Eo '[0-9a-f-]{36}'); do kill -0 $follower; sleep 1; done
    runlens --as dev1 decide $RUN approve; wait $follower; runlens export $RUN > run.ndjson`,
  ],
  ['export 9c258469', 'export $(grep -Eom1 "[0-9a-f-]{36}" run.ndjson)'],
  [/^npx jest.*/m, 'ls test/runs/*.test.*'],
  ['revoke ID', 'revoke $(runlens token create --user ci)'],
  ['confirm ID', 'confirm $(runlens confirm --json | grep -Eom1 "\\b[0-9a-f]{12}\\b") --reject'],
  ['--user NAME', '--user dev1'],
  ['purge RUN', 'purge deploy-41'],
  ['"timeoutSeconds":45', '"timeoutSeconds":0'],
];

describe('the shell blocks in the docs', () => {
  const runnable = (code: Code) =>
    ['sh', 'console'].includes(code.language) && !CANNOT_RUN.some(([pattern]) => pattern.test(code.text));
  const ofAccess = ({ language, text }: Code) =>
    language === 'yaml' && definitionsIn(text).every(({ kind }) => /^(?:User|Role|RoleBinding|Collection)$/.test(kind));
  const RUNNING = /^docs\/(?:running|replay)\.md/;
  const AGENTS = /^docs\/agents\//;
  const OPERATING = /^docs\/(?:access|clients|integrity|monitoring)\.md/;

  /** Follows the pages in order. Only definitions of access are stored, since others would call outside addresses. */
  async function follow(tour: Awaited<ReturnType<typeof startTour>>, paths: string[]) {
    let printed = '';
    for (const code of paths.flatMap((wanted) => PAGES.find(({ path }) => path === wanted)!.code)) {
      if (ofAccess(code)) await tour.apply(code.text);
      const text = AS_TYPED.reduce((script, [words, typed]) => script.replace(words, typed), code.text);
      if (runnable(code)) printed += await tour.type({ ...code, text });
    }
    return printed;
  }
  const pagesWhere = (fits: (path: string) => boolean) =>
    PAGES.map(({ path }) => path)
      .filter(fits)
      .toSorted();

  it.concurrent('run a process and replay it', async () => {
    const examples = await startExamples();
    const printed = await follow(await startTour(examples.url), pagesWhere((path) => RUNNING.test(path)).toReversed());
    expect(printed).toContain('PARAMETER_MISSING');
    expect((await examples.state()).releases).toMatchObject([{ version: '1.4.2', state: 'live' }]);
  });

  it.concurrent('put agents to work', async () => {
    const tour = await startTour();
    await follow(
      tour,
      pagesWhere((path) => AGENTS.test(path)),
    );
    await until(() => existsSync(join(tour.folder, 'scaffolded/refunds/server.js')));
    const { items } = await rest(tour.server, 'POST /process-runs/query', { process: 'deliver' });
    expect(items).toMatchObject([{ status: 'Completed' }]);
  });

  it.concurrent('grant access, back up and monitor', async () => {
    const tour = await startTour();
    await tour.apply(`[{ kind: Collection, slug: held, tools: [run_process], confirm: true },
      { kind: Process, slug: nap, resources: [services], elements: [{ id: nap, type: timer, delay: 1s }] }]`);
    const start = 'POST /api/v2/resources/services/entities/ledger/processes/nap/run';
    const { token } = await rest(tour.server, 'POST /tokens', { user: 'admin', collections: ['held'] });
    expect((await send({ ...tour.server, token }, start, {})).status).toBe(428);
    await follow(
      tour,
      pagesWhere((path) => OPERATING.test(path)),
    );
    expect(existsSync(join(tour.folder, 'srv/runlens/events.db'))).toBe(true);
    const scraper = readFileSync(join(tour.folder, 'etc/prometheus/runlens.token'), 'utf8').trim();
    expect((await send({ ...tour.server, token: scraper }, 'GET /metrics')).status).toBe(200);
  });

  it.concurrent('record and ask, on every other page', async () => {
    const tour = await startTour();
    await follow(
      tour,
      pagesWhere((path) => ![RUNNING, AGENTS, OPERATING].some((pages) => pages.test(path))),
    );
    const { items } = await rest(tour.server, 'POST /process-runs/query', {});
    expect(items.map(({ process }: any) => process)).toEqual(
      expect.arrayContaining(['nightly-backup', 'deploy', 'build']),
    );
  });
});
