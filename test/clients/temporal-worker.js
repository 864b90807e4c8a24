// A worker of Temporal's own SDK, for the server whose address is the argument.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker, bundleWorkflowCode } from '@temporalio/worker';

const activities = {
  reserve: async () => 'reserved',
  async notify() {
    throw new Error('The mail server is away');
  },
  async charge() {
    const socket = new Error('connect ECONNREFUSED payments:443');
    throw new Error('The card could not be charged', { cause: new Error('The gateway failed', { cause: socket }) });
  },
};

const workflowsPath = fileURLToPath(new URL('temporal-workflows.js', import.meta.url));
const worker = await Worker.create({
  workflowBundle: await bundleWorkflowCode({ workflowsPath }),
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: 'shop',
  activities,
});
console.log('ready');
await worker.run();
