// Writes the published JSON Schema from the definitions' own fields. A test fails while the two differ.
import { writeFileSync } from 'node:fs';
import { definitionsSchema } from '#catalog/definitions-schema';

writeFileSync(new URL('../schema/definitions.json', import.meta.url), `${JSON.stringify(definitionsSchema())}\n`);
