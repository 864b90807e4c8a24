import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineSignal,
  executeChild,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';

const retry = { initialInterval: '10ms', maximumAttempts: 3 };
const { reserve, notify, charge } = proxyActivities({ startToCloseTimeout: '30s', retry });
const unserved = proxyActivities({ taskQueue: 'nobody', scheduleToStartTimeout: '100ms', startToCloseTimeout: '30s' });
const local = proxyLocalActivities({ startToCloseTimeout: '30s', retry, localRetryThreshold: '15ms' });

export async function checkout() {
  let paid = false;
  setHandler(defineSignal('pay'), () => void (paid = true));
  await reserve('card 4242');
  await notify().catch(() => undefined);
  await condition(() => paid, '1h');
  await charge();
}

export const chargeLocally = () => local.charge();

export const parent = () => executeChild(chargeLocally);

export const unstaffed = () => unserved.reserve();

export const buggy = async (order) => order.lines;

export const looping = async (round = 1) => (round < 2 ? continueAsNew(round + 1) : undefined);

export async function thirdTimeLucky() {
  if (workflowInfo().attempt < 3) throw ApplicationFailure.create({ message: 'The ledger is still locked' });
}

export const retrying = () => executeChild(thirdTimeLucky, { workflowId: 'lucky', retry });
