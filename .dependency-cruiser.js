// A library may import only those before it.
const LIBRARIES = [
  'event-log',
  'operations',
  'evidence',
  'catalog',
  'access',
  'runs',
  'engine',
  'sources',
  'monitoring',
  'agents',
  'client',
  'testing',
  'instance',
];

const upwardOnly = LIBRARIES.map((name, i) => ({
  name: `${name}-imports-upward`,
  severity: 'error',
  from: { path: `^libs/${name}/` },
  to: { path: '^(apps|libs)/', pathNot: `^libs/(${LIBRARIES.slice(0, i + 1).join('|')})/` },
}));

export default {
  forbidden: [
    ...upwardOnly,
    {
      name: 'listed-library',
      severity: 'error',
      from: { path: '^libs/', pathNot: `^libs/(${LIBRARIES.join('|')})/` },
      to: {},
    },
    {
      // It is loaded into other people's programs.
      name: 'client-stays-light',
      severity: 'error',
      from: { path: '^libs/client/' },
      to: {
        pathNot: '^libs/(client/|runs/src/report/check-event|sources/src/log-events|operations/src/refusal)',
        dependencyTypesNot: ['core', 'type-only'],
      },
    },
    {
      // It knows the server by its public API alone: types, and how a refusal and a duration are written.
      name: 'page-uses-the-api',
      severity: 'error',
      from: { path: '^apps/dashboard/' },
      to: {
        path: '^(apps|libs)/',
        pathNot: '^(apps/dashboard/|libs/operations/src/(refusal|toolbox|duration)|libs/runs/src/statuses)',
        dependencyTypesNot: ['type-only'],
      },
    },
    { name: 'server-knows-no-cli', severity: 'error', from: { path: '^apps/server/' }, to: { path: '^apps/cli/' } },
    {
      name: 'nest-stays-in-the-server',
      severity: 'error',
      from: { pathNot: '^apps/server/' },
      to: { path: '@nestjs/' },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    { name: 'resolvable', severity: 'error', from: {}, to: { couldNotResolve: true } },
    {
      // The page is bundled, so its libraries are not installed with the package.
      name: 'no-dev-dependencies',
      severity: 'error',
      from: { pathNot: '^apps/dashboard/' },
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'], dependencyTypesNot: ['type-only'] },
    },
  ],
  options: {
    exclude: '\\.(spec|suite)\\.ts$',
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['runlens-source', 'import', 'node', 'default'],
    },
  },
};
