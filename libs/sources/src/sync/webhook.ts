import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { refuseCrowdedJson } from '#operations/crowded-json';
import { isObject, objectAt } from '#operations/json';
import { maskTokens } from '#evidence/secret-patterns';
import type { JsonObject } from '#operations/json';
import { Refusal, invalid, quote } from '#operations/refusal';
import type { ReportedEvent } from '#runs/events';
import { isStepFailure } from '#runs/statuses';
import { textAt } from '../fields.js';
import { FileImport } from '../import-files.js';
import type { Poller, PollerServices } from './poller.js';
import type { SourceDefinition } from './source-states.js';
import { SERVICES, covers, filed, repositoryOf } from './target.js';

const NOTE_EVERY_MS = 60_000;

export interface Delivery {
  source: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A service turns off a webhook that is refused too often, so what is of no use is taken and named. */
export type Receipt = { runs: string[] } | { ignored: string };

function authentic({ source: slug, headers, body }: Delivery, { catalog, secrets }: PollerServices): SourceDefinition {
  const source = catalog.of('Source').withKey(slug.toLowerCase());
  const secret = source?.webhookSecret && secrets.shared(source.webhookSecret);
  if (source && secret) {
    const [shown, expected] = SERVICES[source.type].proof(headers, body, secret);
    const digest = (text: string): Buffer => hash('sha256', text, 'buffer');
    if (typeof shown === 'string' && timingSafeEqual(digest(shown), digest(expected))) return source;
  }
  const hint = "Check the source's slug in the address, and that the webhook has the value of its webhookSecret.";
  throw new Refusal(401, 'UNAUTHENTICATED', 'The webhook is not signed with the secret of such a source.', hint);
}

function payloadOf(body: string): JsonObject {
  refuseCrowdedJson(body);
  let payload: unknown;
  try {
    // GitHub sends a form unless it is told otherwise.
    payload = JSON.parse(body.startsWith('payload=') ? new URLSearchParams(body).get('payload')! : body);
  } catch {
    payload = undefined;
  }
  if (isObject(payload)) return payload;
  throw invalid('The body is not a JSON object.', 'Send the event as the service does.');
}

/** A webhook has no log, and that of a run's end has not all of its jobs. */
function callsForPull(event: ReportedEvent): boolean {
  return event.type === 'RunFinished' ? !event.inferred : event.type === 'StepFinished' && isStepFailure(event.status);
}

export async function receiveWebhook(
  delivery: Delivery,
  services: PollerServices & { poller: Poller },
): Promise<Receipt> {
  const { sources, poller, now } = services;
  const source = authentic(delivery, services);
  const service = SERVICES[source.type];
  const payload = payloadOf(delivery.body);
  if (!service.tellsOfRun(payload)) return { ignored: 'It tells of no run or job.' };

  const files = new FileImport({}, [service.format]);
  files.addDocuments([payload], 'The event');
  const events = [...files.mappedEvents()];
  if (files.problems[0]) throw invalid(maskTokens(files.problems[0].reason), 'Nothing was stored.');
  // A GitLab that is served under a path has that path in its projects' addresses too.
  const named = textAt(objectAt(payload.project).path_with_namespace) ?? events.map(repositoryOf).find(Boolean);
  const repository = named && maskTokens(named);
  if (repository === undefined || !covers(source, repository))
    return { ignored: `The repository ${quote(repository)} is not one of this source's.` };

  const runs = await poller.storeOf(source).report(filed(events, source, repository));
  const { heardAt = -Infinity, repositories = [] } = sources.of(source);
  const isNew = !repositories.includes(repository);
  if (isNew || now() - heardAt > NOTE_EVERY_MS)
    await sources.note(source, {
      heardAt: now(),
      repositories: isNew ? [...repositories, repository].toSorted() : undefined,
    });
  const runId = /\/(\d+)$/.exec(events.find(callsForPull)?.run ?? '')?.[1];
  if (runId && /^[\w.-]+(?:\/(?!\.+(?:\/|$))[\w.-]+)+$/.test(repository)) poller.want(source, repository, runId);
  return { runs };
}
