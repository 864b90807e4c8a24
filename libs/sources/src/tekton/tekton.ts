import { objectAt } from '#operations/json';
import type { ReportedEvent } from '#runs/events';
import type { Format } from '../format.js';
import { readResources } from '../kubernetes/objects.js';
import type { Resources } from '../kubernetes/objects.js';
import { pipelineRunOf, taskRunOf } from './documents.js';
import type { PipelineRun, TaskRun } from './documents.js';
import { SINK_KINDS, unwrap } from './envelopes.js';
import { childEvents, orphanEvents, pipelineRunEvents, standaloneEvents } from './run-events.js';

const RESOURCES: Resources<PipelineRun | TaskRun> = {
  group: 'tekton.dev',
  runs: Object.values(SINK_KINDS),
  definitions: ['Pipeline', 'Task', 'ClusterTask', 'StepAction'],
  advice: 'Export its runs with kubectl get pipelineruns,taskruns -o json.',
  unwrap,
  kindOf(object) {
    const [spec, status] = [objectAt(object.spec), objectAt(object.status)];
    if (spec.pipelineRef ?? spec.pipelineSpec ?? status.childReferences ?? status.taskRuns) return 'PipelineRun';
    return (spec.taskRef ?? spec.taskSpec ?? spec.customRef ?? status.podName) ? 'TaskRun' : undefined;
  },
  read: (object, kind) => (kind === 'PipelineRun' ? pipelineRunOf(object) : taskRunOf(object)),
};

interface Claim {
  pipelineRun: PipelineRun;
  pipelineTask?: string;
}

/** What one side leaves out does not keep them apart. */
function fits({ metadata: { namespace }, owner }: TaskRun, { metadata }: PipelineRun): boolean {
  const agree = (a: string | undefined, b: string | undefined): boolean =>
    a === undefined || b === undefined || a === b;
  return agree(namespace, metadata.namespace) && agree(owner?.uid, metadata.uid) && agree(owner?.name, metadata.name);
}

/** A TaskRun that was stripped of its owner or of the owner's uid is matched to a PipelineRun in the same import. */
function* importEvents(items: (PipelineRun | TaskRun)[]): Generator<ReportedEvent> {
  const claims = new Map<string, Claim[]>();
  const claim = (key: string, own: Claim): void => {
    if (!claims.get(key)?.push(own)) claims.set(key, [own]);
  };
  for (const pipelineRun of items.filter((item) => item.kind === 'PipelineRun')) {
    const { uid = '', name: runName } = pipelineRun.metadata;
    for (const scope of new Set([uid, ''])) {
      claim(`${scope} run ${runName}`, { pipelineRun });
      for (const { name, pipelineTask } of pipelineRun.children)
        claim(`${scope} task ${name}`, { pipelineRun, pipelineTask });
    }
    yield* pipelineRunEvents(pipelineRun);
  }
  for (const task of items.filter((item) => item.kind === 'TaskRun')) {
    const { owner, name } = task;
    const found = [owner?.uid ?? '', '']
      .flatMap((scope) => [`${scope} task ${name}`, `${scope} run ${owner?.name}`])
      .reduce<Claim | undefined>(
        (best, key) => best ?? claims.get(key)?.find(({ pipelineRun }) => fits(task, pipelineRun)),
        undefined,
      );
    if (found) yield* childEvents(task, found.pipelineRun, found.pipelineTask);
    else yield* owner ? orphanEvents(task, owner) : standaloneEvents(task);
  }
}

export const tekton: Format<PipelineRun | TaskRun> = {
  source: 'tekton',
  holds: 'Tekton PipelineRun or TaskRun',
  limits: {
    startedAt: 'The run had not started or has no status.startTime, or only its TaskRuns were imported.',
    process: 'Only its TaskRuns were imported, and they do not name the pipeline.',
    log: 'A TaskRun holds no log. Read it with tkn taskrun logs.',
    cause: 'What was imported gives no reason. The TaskRun, or the log of its step, may.',
    failedElement: 'No failed TaskRun was imported with the PipelineRun.',
    stepStart: 'Its TaskRun was not imported, or gives no start time.',
    stepOutcome: 'Its TaskRun was not imported, or does not say how it ended.',
    outcome: 'The PipelineRun was not imported. Its status and finish are those of the TaskRuns that were.',
    nextRetryAt: 'Tekton retries as soon as it can make a pod, and records no time for it.',
  },
  read: (values) => readResources(values, RESOURCES),
  events: importEvents,
};
