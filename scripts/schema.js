// Writes the published JSON Schema and the tool reference from the code. A test fails while either is stale.
import { writeFileSync } from 'node:fs';
import { definitionsSchema } from '#catalog/definitions-schema';
import { OPERATIONS } from '#instance/operations';
import { toolReference } from '#operations/tool-reference';

writeFileSync(new URL('../schema/definitions.json', import.meta.url), `${JSON.stringify(definitionsSchema())}\n`);
writeFileSync(new URL('../docs/tools.md', import.meta.url), toolReference(OPERATIONS));
