const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  modulePathIgnorePatterns: ['<rootDir>/dist/'],
  transform: {
    '\\.ts$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true },
        },
      },
    ],
  },
};

const fromSource = { testEnvironmentOptions: { customExportConditions: ['runlens-source', 'node'] } };

// The names in test/cluster/backends.ts, which this file cannot import. on-shared-log.ts fails if they differ.
const backends = ['PostgreSQL', "EventStoreDB's double", ...(process.env.RUNLENS_TEST_ESDB ? ['EventStoreDB'] : [])];

export default {
  testTimeout: 60_000,
  maxWorkers: 2,
  projects: [
    {
      ...shared,
      displayName: 'unit',
      ...fromSource,
      testMatch: ['<rootDir>/{apps,libs}/**/*.spec.ts', '<rootDir>/test/service/**/*.spec.ts'],
    },
    { ...shared, displayName: 'e2e', testMatch: ['<rootDir>/test/e2e/**/*.spec.ts'] },
    {
      ...shared,
      displayName: 'cluster',
      ...fromSource,
      testMatch: ['<rootDir>/test/cluster/*.spec.ts'],
    },
    ...backends.map((backend) => ({
      ...shared,
      displayName: `e2e on ${backend}`,
      ...fromSource,
      globals: { backend, backends },
      setupFilesAfterEnv: ['<rootDir>/test/support/on-shared-log.ts'],
      testMatch: ['<rootDir>/test/e2e/{main-job,report,examples,http}.spec.ts'],
    })),
    { ...shared, displayName: 'browser', testMatch: ['<rootDir>/test/browser/*.spec.ts'] },
    { ...shared, displayName: 'samples', testMatch: ['<rootDir>/test/samples/**/*.spec.ts'] },
    { ...shared, displayName: 'clients', testMatch: ['<rootDir>/test/clients/*.spec.ts'] },
  ],
};
