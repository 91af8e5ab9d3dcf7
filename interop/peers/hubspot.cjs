const { Client } = require("@hubspot/api-client");
const { task, measure, inChunks } = require("./worker.cjs");

// The client takes every value as text.
const inputs = task.rows.map(({ [task.id]: id, ...row }) => {
  const properties = Object.fromEntries(Object.entries(row).map(([name, value]) => [name, String(value)]));
  return {
    insert: { properties },
    upsert: { id: row[task.key], idProperty: task.key, properties },
    update: { id, properties },
    delete: { id },
  }[task.op];
});

// An instant emulator has no rate limit, and the limiter would only add to the client's CPU time.
const limiterOptions = task.instant ? undefined : { minTime: 1000 / 9, maxConcurrent: task.setting, id: "hubspot-client-limiter" };
// The client loads its code on first use, which is start-up.
const { batchApi } = new Client({ basePath: task.url, accessToken: "emulator", limiterOptions, numberOfApiCallRetries: 3 }).crm[task.table];
const call = { insert: "create", upsert: "upsert", update: "update", delete: "archive" }[task.op];

measure(() => inChunks(inputs, 100, task.instant ? task.setting : 2 * task.setting, (chunk) => batchApi[call]({ inputs: chunk })));
