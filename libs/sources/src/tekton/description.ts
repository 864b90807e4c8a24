import { objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Description } from '#runs/events';
import { labelsOf, namespaceEntity, repositoryEntity, textAt } from '../fields.js';
import { parametersOf } from '../kubernetes/metadata.js';
import type { Metadata } from '../kubernetes/metadata.js';

/** Konflux copies the annotations of Pipelines-as-Code to its test runs under a prefix of its own. */
const asCode = (key: string): string[] => [
  `pipelinesascode.tekton.dev/${key}`,
  `pac.test.appstudio.openshift.io/${key}`,
];
const lighthouse = (key: string): string => `lighthouse.jenkins-x.io/${key}`;

/** Where the systems that start Tekton runs note each fact, the best first. */
const TAGS = {
  process: ['pipelinesascode.tekton.dev/original-prname', lighthouse('job'), lighthouse('context')],
  owner: [...asCode('url-org'), lighthouse('refs.org')],
  repository: [...asCode('url-repository'), lighthouse('refs.repo')],
  commit: [...asCode('sha'), lighthouse('lastCommitSHA')],
  branch: [...asCode('source-branch'), ...asCode('branch'), lighthouse('branch')],
  pullRequest: [...asCode('pull-request'), lighthouse('refs.pull')],
  event: [...asCode('event-type'), lighthouse('type')],
  initiator: asCode('sender'),
  url: asCode('log-url'),
};

/** Tekton copies a PipelineRun's labels and annotations to its TaskRuns, so either tells these facts. */
function describe({ tag, namespace }: Metadata, ownProcess: string | undefined): Description {
  const fact = (name: keyof typeof TAGS): string | undefined => TAGS[name].map(tag).find(Boolean);
  const [owner, repository] = [fact('owner'), fact('repository')];
  const process = fact('process') ?? ownProcess;
  return {
    source: 'tekton',
    process,
    processName: process,
    ...(owner && repository ? repositoryEntity(`${owner}/${repository}`) : namespaceEntity(namespace)),
    initiator: fact('initiator'),
    url: /^https?:\/\//.test(fact('url') ?? '') ? fact('url') : undefined,
    labels: labelsOf({
      commit: fact('commit'),
      branch: fact('branch')?.replace(/^refs\/heads\//, ''),
      pullRequest: fact('pullRequest'),
      event: fact('event'),
      namespace,
    }),
  };
}

/** The name in a reference, which a resolver takes as a parameter. */
function nameIn(reference: JsonObject): string | undefined {
  const { name, pathInRepo } = parametersOf(reference.params) ?? {};
  const file = textAt(pathInRepo)?.split('/').at(-1);
  return textAt(reference.name) ?? textAt(name) ?? textAt(file?.replace(/\.ya?ml$/, ''));
}

/** Where the spec is embedded, Tekton's label repeats the run's generated name. */
export function describeRun(metadata: Metadata, spec: JsonObject, of: 'pipeline' | 'task'): Description {
  const { name, stem, tag } = metadata;
  const names = [tag(`tekton.dev/${of}`), nameIn(objectAt(spec[`${of}Ref`] ?? spec.customRef)), stem];
  return {
    ...describe(metadata, names.find((own) => own !== undefined && own !== name) ?? name),
    parameters: parametersOf(spec.params),
    context: { [`${of}Run`]: name },
  };
}

/** What a TaskRun tells of its PipelineRun. */
export function describeOwner(metadata: Metadata, pipelineRun: string): Description {
  const pipeline = metadata.tag('tekton.dev/pipeline');
  return { ...describe(metadata, pipeline === pipelineRun ? undefined : pipeline), context: { pipelineRun } };
}
