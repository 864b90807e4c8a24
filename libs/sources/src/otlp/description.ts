import { stringOf } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Description } from '#runs/events';
import { labelsOf, repositoryEntity } from '../fields.js';
import { githubJobOf } from './readings.js';
import type { Signal } from './requests.js';
import { factOf } from './values.js';
import type { Attributes } from './values.js';

const RUN_URLS = ['cicd.pipeline.run.url.full', 'ci.pipeline.run.url', 'github.html_url'];
/** A page of a run or job on GitHub or GitLab, which begins with its repository's address. */
const RUN_PAGE = /^https?:\/\/[^/]+\/(.+?)\/(?:actions\/runs|-\/pipelines|-\/jobs)\/\d+/;

type Fact = (...keys: string[]) => string | undefined;

function repositoryOf(fact: Fact): string | undefined {
  const [, path] = /^(?:\w+:\/\/[^/]+\/|[\w.-]+@[\w.-]+:)([^?#]+)/.exec(fact('vcs.repository.url.full') ?? '') ?? [];
  const page = RUN_PAGE.exec(fact(...RUN_URLS, 'cicd.pipeline.task.run.url.full') ?? '');
  const [owner, name] = [fact('vcs.owner.name', 'vcs.repository.owner'), fact('vcs.repository.name')];
  const named = owner && name && !name.includes('/') ? `${owner}/${name}` : name;
  return path?.replace(/(?:\.git)?\/?$/, '') || (page?.[1] ?? named);
}

/** Which rerun it is. The GitHub receiver gives only the address of the attempt before. */
function attemptOf(fact: Fact): string | undefined {
  const previous = /\/attempts\/(\d{1,9})$/.exec(fact('cicd.pipeline.run.previous_attempt.url.full') ?? '')?.[1];
  return fact('github.run_attempt') ?? (previous && String(Number(previous) + 1));
}

/** Jenkins gives names, values and whether each is sensitive as three lists. */
function parametersOf(own: Attributes): JsonObject | undefined {
  const [names, values, sensitive] = ['name', 'value', 'sensitive'].map((part) =>
    own.get(`ci.pipeline.parameter.${part}`),
  );
  if (!Array.isArray(names) || !Array.isArray(values) || names.length !== values.length) return undefined;
  const isSensitive = (i: number): boolean => Array.isArray(sensitive) && sensitive[i] === true;
  return Object.fromEntries(names.map((name, i) => [stringOf(name), isSensitive(i) ? '***' : values[i]]));
}

/** What a span or a log record says of its run. `name` stands in where no attribute names the pipeline. */
export function descriptionOf(signal: Signal, name?: string): Description {
  const { own, resource } = signal;
  const fact: Fact = (...keys) => factOf(own, ...keys) ?? factOf(resource, ...keys);
  // The GitHub receiver gives a job's name as the pipeline's.
  const process = githubJobOf(signal)
    ? undefined
    : (fact('ci.pipeline.id', 'cicd.pipeline.name', 'github.workflow', 'github.job.workflow_name') ?? name);
  const ref = fact(
    'vcs.ref.head.name',
    'vcs.ref.head',
    'vcs.repository.ref.name',
    'github.head_branch',
    'github.head_ref',
  );
  const labels = labelsOf({
    commit: fact('vcs.ref.head.revision', 'vcs.repository.ref.revision', 'github.head_sha', 'github.job.head_sha'),
    [fact('vcs.ref.head.type') === 'tag' ? 'tag' : 'branch']: ref,
    event: fact('github.event', 'gitlab.pipeline.source'),
    run: fact('cicd.pipeline.run.id', 'github.run_id', 'github.job.run_id', 'ci.pipeline.run.number'),
    attempt: attemptOf(fact),
  });
  return {
    source: 'otlp',
    process,
    processName: process,
    ...repositoryEntity(repositoryOf(fact)),
    url: fact(...RUN_URLS) ?? /^.+\/actions\/runs\/\d+/.exec(fact('cicd.pipeline.task.run.url.full') ?? '')?.[0],
    initiator: fact('cicd.pipeline.run.sender.login', 'gitlab.pipeline.run.actor.username', 'ci.pipeline.run.user'),
    labels,
    parameters: parametersOf(own),
  };
}
