import { readFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { unwrap } from '#operations/toolbox';
import type { Lens } from '../support/open-instance.js';

export const role = (slug: string, ...permissions: string[]) => ({ kind: 'Role', slug, permissions });
export const binding = (slug: string, name: string, fields: object) => ({
  kind: 'RoleBinding',
  slug,
  role: name,
  ...fields,
});
export const collection = (slug: string, fields: object = {}) => ({ kind: 'Collection', slug, ...fields });

/** The user max, with a role of just these permissions. */
export const max = (permissions: string[], scope?: string) => [
  { kind: 'User', slug: 'max' },
  role('custom', ...permissions),
  binding('max', 'custom', { user: 'max', scope }),
];

export function adminOf(lens: () => Lens) {
  const holderOf = ({ token, id }: { token: string; id: string }, collections?: string[]) => {
    const toolbox = () => lens().instance.toolbox({ token, collections });
    return {
      token,
      id,
      call: async (name: string, args: object = {}): Promise<any> => unwrap(await toolbox().call(name, args)),
      tools: async () => (await toolbox().list()).map(({ name }) => name),
    };
  };
  return {
    holderOf,
    tokenFor: async (user: string, collections?: string[]) =>
      holderOf(await lens().call('create_token', { body: { user, collections } })),
    applyAs: (as: string, ...definitions: object[]) => lens().call('apply_definitions', { body: { definitions } }, as),
    remove: (kind: string, reference: string, as?: string) => lens().call('delete_definition', { kind, reference }, as),
    rebuild: () => lens().restart(() => rmSync(join(lens().folder, 'views.db'))),
    storedBytes: async () => {
      await lens().instance.services.audit.flush();
      const files = readdirSync(lens().folder).filter((name) => name.includes('.db'));
      return files.map((name) => readFileSync(join(lens().folder, name), 'latin1')).join('');
    },
  };
}
