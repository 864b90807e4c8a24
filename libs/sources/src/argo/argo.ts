import { objectAt } from '#operations/json';
import type { ReportedEvent } from '#runs/events';
import type { Format } from '../format.js';
import { readResources } from '../kubernetes/objects.js';
import type { Resources } from '../kubernetes/objects.js';
import { LABEL, workflowEvents } from './workflow-events.js';

const RESOURCES: Resources<ReportedEvent[]> = {
  group: 'argoproj.io',
  runs: ['Workflow'],
  definitions: ['WorkflowTemplate', 'ClusterWorkflowTemplate', 'CronWorkflow'],
  advice: 'Export its runs with argo get NAME -o json, or kubectl get workflows -o json.',
  kindOf(object) {
    const [spec, status] = [objectAt(object.spec), objectAt(object.status)];
    if (spec.workflowSpec) return 'CronWorkflow';
    if (spec.entrypoint ?? spec.templates ?? spec.workflowTemplateRef)
      return object.status ? 'Workflow' : 'WorkflowTemplate';
    const labelled = objectAt(objectAt(object.metadata).labels)[`${LABEL}phase`];
    return (labelled ?? (status.phase && (status.nodes ?? status.compressedNodes ?? status.startedAt)))
      ? 'Workflow'
      : undefined;
  },
  read: workflowEvents,
};

export const argo: Format<ReportedEvent[]> = {
  source: 'argo',
  holds: 'Argo Workflow',
  limits: {
    startedAt: 'The workflow had not started, or its status.startedAt was left out.',
    log: 'A Workflow holds no log. Read it with argo logs, or in the log archive.',
    cause: 'The Workflow gives no reason. The log of its pod may.',
    failedElement:
      'The Workflow holds no failed node. Lists and offloaded workflows hold no nodes at all: import argo get NAME -o json through the Argo Server.',
    stepStart: 'Its node has no startedAt.',
    stepOutcome: 'Its node had not ended in any snapshot that was imported.',
    approvers: 'A suspend node does not say who should resume it.',
    nextRetryAt: 'Argo does not record when a backoff ends.',
    timerDueAt: 'The duration of the suspend template is an expression.',
  },
  read: (values) => readResources(values, RESOURCES),
  events: (workflows) => workflows.flat(),
};
