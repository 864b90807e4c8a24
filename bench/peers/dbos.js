// Three durable steps that do nothing, on DBOS. It loads from this folder, so that the product need not depend on it.
import { DBOS } from '@dbos-inc/dbos-sdk';

export async function openDbos(url) {
  const step = DBOS.registerStep(async () => null, { name: 'nothing' });
  const workflow = DBOS.registerWorkflow(
    async () => {
      for (let i = 0; i < 3; i++) await step();
    },
    { name: 'three-steps' },
  );
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl: url,
    systemDatabasePoolSize: 32,
    logLevel: 'error',
    runAdminServer: false,
  });
  await DBOS.launch();
  return { run: () => workflow(), close: () => DBOS.shutdown() };
}
