const assert = require("node:assert/strict");
const { text } = require("node:stream/consumers");
const jsforce = require("jsforce");

const { URL: url, CLIENT_ID: clientId, CLIENT_SECRET: clientSecret, REFRESH_TOKEN: refreshToken } = process.env;
// jsforce has two login URLs, and both default to Salesforce's own host.
const settings = { instanceUrl: url, loginUrl: url, version: "66.0", oauth2: { loginUrl: url, clientId, clientSecret } };
const name = `O'Brien & "Søn", Ltd`;
const outcomes = (results) => results.map((r) => (r.success ? "ok" : r.errors[0].statusCode));

async function logIn() {
  const stale = new jsforce.Connection({ ...settings, accessToken: "stale", refreshToken });
  assert.equal((await stale.limits()).DailyApiRequests.Max, 100000);
  assert.notEqual(stale.accessToken, "stale");

  const conn = new jsforce.Connection(settings);
  const user = await conn.authorize({ grant_type: "client_credentials" });
  assert.equal((await conn.identity()).organization_id, user.organizationId);
  return conn;
}

async function collections(conn) {
  assert.ok((await conn.describeGlobal()).sobjects.some((o) => o.name === "Account"));
  const accounts = conn.sobject("Account");
  assert.equal((await accounts.describe()).fields.find((f) => f.name === "Name").length, 255);

  const created = await accounts.create([{ Name: name, External_Id__c: "a-1", AnnualRevenue: 25000000 }, { Site: "no name" }]);
  assert.deepEqual(outcomes(created), ["ok", "REQUIRED_FIELD_MISSING"]);
  assert.equal(conn.limitInfo.apiUsage.limit, 100000);
  const undone = await accounts.create([{ Name: "undone" }, { Site: "no name" }], { allOrNone: true });
  assert.deepEqual(outcomes(undone), ["ALL_OR_NONE_OPERATION_ROLLED_BACK", "REQUIRED_FIELD_MISSING"]);

  const upserted = await accounts.upsert([{ External_Id__c: "a-1", Site: "Oslo" }, { External_Id__c: "a-2", Name: "Two" }], "External_Id__c");
  assert.deepEqual(upserted.map((r) => r.created), [false, true]);
  assert.deepEqual(outcomes(await accounts.update([{ Id: created[0].id, Site: null }])), ["ok"]);
  assert.deepEqual(outcomes(await accounts.destroy([upserted[1].id, upserted[1].id])), ["ok", "ENTITY_IS_DELETED"]);

  const found = await accounts.findOne({ Name: name });
  assert.deepEqual([found.Id, found.AnnualRevenue, found.Site], [created[0].id, 25000000, null]);
  assert.equal((await accounts.retrieve(found.Id)).Name, name);
  await assert.rejects(accounts.create({ Site: "no name" }), { errorCode: "REQUIRED_FIELD_MISSING" });
  await assert.rejects(async () => conn.query("SELECT Nope FROM Account"), { errorCode: "INVALID_FIELD" });
}

async function bulk(conn) {
  conn.bulk2.pollInterval = 20;
  const input = Array.from({ length: 2101 }, (_, i) => ({
    External_Id__c: `c-${i}`,
    LastName: i === 7 ? "" : `${name} ${i}`,
    "Account.External_Id__c": "a-1",
  }));
  const job = { object: "Contact", operation: "upsert", externalIdFieldName: "External_Id__c" };
  const { successfulResults, failedResults, unprocessedRecords } = await conn.bulk2.loadAndWaitForResults({ ...job, input });
  assert.deepEqual([successfulResults.length, unprocessedRecords.length], [2100, 0]);
  assert.deepEqual(failedResults.map((r) => [r.External_Id__c, r.sf__Error.split(":")[0]]), [["c-7", "REQUIRED_FIELD_MISSING"]]);

  const { records } = await conn.query("SELECT Id, External_Id__c, Account.Name FROM Contact", { autoFetch: true, maxFetch: 5000 });
  assert.deepEqual(new Map(records.map((r) => [r.External_Id__c, r.Id])), new Map(successfulResults.map((r) => [r.External_Id__c, r.sf__Id])));
  assert.ok(records.every((r) => r.Account.Name === name));

  const exported = await conn.bulk2.query("SELECT LastName FROM Contact WHERE External_Id__c = 'c-1'");
  assert.equal(await text(exported.stream()), `"LastName"\n"O'Brien & ""Søn"", Ltd 1"\n`);
}

async function main() {
  const conn = await logIn();
  await collections(conn);
  await bulk(conn);
  console.log("done");
}

main();
