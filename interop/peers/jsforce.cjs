const assert = require("node:assert/strict");
const jsforce = require("jsforce");
const { task, measure, inChunks } = require("./worker.cjs");

const { CLIENT_ID: clientId, CLIENT_SECRET: clientSecret } = process.env;
const { url, table, key, op, rows } = task;

async function job(conn) {
  const { successfulResults } = await conn.bulk2.loadAndWaitForResults({
    object: table,
    operation: op,
    externalIdFieldName: op === "upsert" ? key : undefined,
    input: rows,
    pollTimeout: 3600e3,
  });
  assert.equal(successfulResults.length, rows.length);
}

function collections(conn) {
  const object = conn.sobject(table);
  const send = {
    insert: (chunk) => object.create(chunk),
    upsert: (chunk) => object.upsert(chunk, key),
    update: (chunk) => object.update(chunk),
    delete: (chunk) => object.destroy(chunk.map((row) => row[task.id])),
  }[op];
  return inChunks(rows, 200, task.setting, send);
}

measure(async () => {
  // jsforce has two login URLs, and both default to Salesforce's own host.
  const conn = new jsforce.Connection({ instanceUrl: url, loginUrl: url, version: "66.0", oauth2: { loginUrl: url, clientId, clientSecret } });
  await conn.authorize({ grant_type: "client_credentials" });
  await (task.setting ? collections(conn) : job(conn));
});
