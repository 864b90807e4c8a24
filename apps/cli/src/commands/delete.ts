import { withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { print } from '../terminal.js';

export async function remove(settings: Settings, _options: object, kind: string, reference: string): Promise<void> {
  const gone = await withCalls(settings, (call) =>
    call<{ kind: string; key: string }>('delete_definition', { kind, reference }),
  );
  print(`Deleted the ${gone.kind} ${gone.key}.`);
}
