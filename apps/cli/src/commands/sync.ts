import { SOURCE_TYPES, apiAddress, sourcePath } from '#catalog/source-definition';
import { DURATION_FORM, parseDuration } from '#operations/duration';
import { matchWord } from '#operations/json';
import { API_PREFIX } from '#operations/openapi';
import { sendEvents } from '#sources/send-events';
import { Api, ServiceError } from '#sources/sync/api';
import { MAX_REGISTRATIONS } from '#sources/sync/store-operations';
import { Sync, errorOf } from '#sources/sync/sync';
import type { Store, Tally } from '#sources/sync/sync';
import { SERVICES } from '#sources/sync/target';
import type { Target } from '#sources/sync/target';
import { reporting, withCalls } from '../connect.js';
import type { Call } from '../connect.js';
import { Progress } from '../progress.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note, plural, print, printJson } from '../terminal.js';
import { plannedSource, saveSource, savedSource } from './sync-source.js';

interface Options {
  since?: string;
  apiUrl?: string;
  save?: boolean;
  json?: boolean;
}

function targetOf(system: string, given: string, flag: string | undefined): Target {
  const type = matchWord(SOURCE_TYPES, system);
  if (!type) throw new UsageError(`sync takes ${SOURCE_TYPES.join(' or ')}, not "${system}".`);
  const path = sourcePath.normalise!(given) as string;
  if (!sourcePath.accepts(path)) throw new UsageError(`The path must be ${sourcePath.expected}.`);
  const apiUrl = flag ?? (process.env[SERVICES[type].urlVariable]?.trim() || undefined);
  if (apiUrl !== undefined && !apiAddress.accepts(apiUrl))
    throw new UsageError(`--api-url (${SERVICES[type].urlVariable}) must be ${apiAddress.expected}.`);
  return { type, path, apiUrl };
}

function windowOf(since: string): number {
  const window = parseDuration(since) ?? (/^\d{4}-\d\d-\d\d/.test(since) ? Date.now() - Date.parse(since) : NaN);
  if (window > 0) return window;
  throw new UsageError(`--since must be ${DURATION_FORM}, or an ISO date in the past, not "${since}".`);
}

function storeOver(call: Call): Store {
  return {
    report: async (events) => (await sendEvents(reporting(call), events)).runs,
    has: async (events) => (await call<{ found: boolean[] }>('find_reported_events', { body: { events } })).found,
    async register(entities) {
      const withoutTeam: string[] = [];
      for (let from = 0; from < entities.length; from += MAX_REGISTRATIONS) {
        const body = { entities: entities.slice(from, from + MAX_REGISTRATIONS) };
        withoutTeam.push(...(await call<{ withoutTeam: string[] }>('register_entities', { body })).withoutTeam);
      }
      return withoutTeam;
    },
  };
}

function describe({ repositories, pulled, unchanged, missingLogs, withoutTeam, closed }: Tally): string[] {
  const count = `${repositories.length} ${repositories.length === 1 ? 'repository' : 'repositories'}`;
  const listed = (heading: string, paths: string[]): string[] =>
    paths.length > 0 ? [heading, ...paths.map((path) => `  ${path}`)] : [];
  return [
    `Pulled ${plural(pulled, 'run')} from ${count}${unchanged > 0 ? `; ${unchanged} had not changed` : ''}.`,
    ...(missingLogs > 0 ? [`${plural(missingLogs, 'log')} of failed jobs had expired or could not be read.`] : []),
    ...listed(
      'With no team, so that no team filter finds their runs. Give one in CODEOWNERS, or with apply:',
      withoutTeam,
    ),
    ...listed('With CI turned off, or closed to this token:', closed),
  ];
}

export async function sync(settings: Settings, options: Options, system: string, path: string): Promise<number> {
  const target = targetOf(system, path, options.apiUrl);
  const { tokenVariable, apiUrl } = SERVICES[target.type];
  const token = process.env[tokenVariable]?.trim() || undefined;
  const given = options.since === undefined ? undefined : windowOf(options.since);
  const progress = new Progress();
  const onPause = (until: number): void => {
    progress.clear();
    note(
      `The rate limit holds requests back until ${new Date(until).toISOString()}. If you stop, the same command goes on from here.`,
    );
  };
  const api = new Api({ url: apiUrl(target.apiUrl), token, onPause });

  return withCalls(settings, async (call) => {
    const saved = await savedSource(call, target);
    const since =
      given === undefined
        ? undefined
        : parseDuration(options.since!)
          ? options.since
          : `${Math.floor(given / 3_600_000)}h`;
    const source = options.save ? await plannedSource(call, target, saved, since, token) : saved;
    const windowMs = given ?? windowOf(saved?.since ?? '30d');
    const startedAt = Date.now();
    const tally = await new Sync(source ?? target, api, storeOver(call), Date.now)
      .pass(
        () => startedAt - windowMs,
        (repository, { repositories, pulled }) =>
          progress.show(
            `${repository} (${repositories.indexOf(repository) + 1} of ${repositories.length}), ${plural(pulled, 'run')} pulled`,
          ),
      )
      .catch((error: unknown) => {
        if (!(error instanceof ServiceError) || ![401, 403, 404].includes(error.status)) throw error;
        throw new Error(
          `${error.message} Check the path, --api-url, and ${token ? `what ${tokenVariable} may read` : `set ${tokenVariable}`}.`,
        );
      })
      .finally(() => progress.clear());

    const secret = options.save ? await saveSource(call, source!, saved, token) : undefined;
    const { repositories, closed } = tally;
    const body = { tookMs: Date.now() - startedAt, windowMs, error: errorOf(tally), repositories, closed };
    // Without a token only public repositories are seen, which says nothing of the rest.
    if (source && (token ?? !source.tokenSecret)) await call('report_source_sync', { source: source.slug, body });
    const webhook = secret && {
      url: `${settings.url?.replace(/\/+$/, '') ?? 'https://YOUR-SERVER'}${API_PREFIX}/sources/${source!.slug}/webhook`,
      secret,
    };
    if (options.json) printJson({ ...tally, source: source?.slug, webhook });
    else
      print(
        ...describe(tally),
        ...(options.save ? [`Saved as the source ${source!.slug}, which runlens serve polls.`] : []),
      );
    if (webhook && !options.json)
      print(
        'To hear of runs at once, add a webhook for runs and jobs. Its secret is shown only now.',
        `  URL     ${webhook.url}`,
        `  secret  ${secret}`,
      );
    note(...tally.problems.map((problem) => `runlens: ${problem}`));
    return tally.problems.length > 0 ? 1 : 0;
  });
}
