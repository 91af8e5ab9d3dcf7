const assert = require("node:assert/strict");
const { DynamicsWebApi } = require("dynamics-web-api");

const { URL: url, CLIENT_ID: clientId, CLIENT_SECRET: clientSecret } = process.env;
const name = `O'Brien & "Søn", Ltd`;

// The client leaves logging in to its caller. The challenge names the tenant.
async function logIn() {
  const challenge = (await fetch(`${url}/api/data/v9.2/WhoAmI`)).headers.get("WWW-Authenticate");
  const [, authority] = challenge.match(/authorization_uri=(\S+)\/oauth2\/authorize/);
  const form = { grant_type: "client_credentials", client_id: clientId, client_secret: clientSecret, scope: `${url}/.default` };
  const reply = await fetch(`${authority}/oauth2/v2.0/token`, { method: "POST", body: new URLSearchParams(form) });
  return (await reply.json()).access_token;
}

async function single(api) {
  assert.ok((await api.callFunction("WhoAmI")).UserId);
  const attribute = await api.retrieveAttribute({
    entityKey: "LogicalName='account'",
    attributeKey: "LogicalName='name'",
    castType: "Microsoft.Dynamics.CRM.StringAttributeMetadata",
  });
  assert.equal(attribute.MaxLength, 160);

  const id = await api.create({ collection: "accounts", data: { name, accountnumber: "A-1", revenue: 1234.5 } });
  await api.update({ collection: "accounts", key: "accountnumber='A-1'", data: { address1_city: "Oslo" } });
  const found = await api.retrieve({ collection: "accounts", key: id, select: ["name", "revenue", "address1_city"] });
  assert.deepEqual([found.name, found.revenue, found.address1_city], [name, 1234.5, "Oslo"]);
  await assert.rejects(api.create({ collection: "accounts", data: { name: "x".repeat(161) } }), { status: 400, code: "0x80044331" });

  const two = await api.upsert({ collection: "accounts", key: "accountnumber='A-2'", data: { name: "Two" }, returnRepresentation: true });
  await api.deleteRecord({ collection: "accounts", key: two.accountid });
  await assert.rejects(api.retrieve({ collection: "accounts", key: two.accountid }), { status: 404 });
  return id;
}

async function batch(api, account) {
  const contact = (lastname) => ({ lastname, "parentcustomerid_account@odata.bind": "/accounts(accountnumber='A-1')" });
  const send = (inChangeSet, ...names) => {
    api.startBatch();
    names.forEach((lastname) => api.create({ collection: "contacts", data: contact(lastname), inChangeSet }));
    return api.executeBatch({ continueOnError: true });
  };
  const ids = await send(true, "Atomic 1", "Atomic 2");
  const read = await api.retrieve({ collection: "contacts", key: ids[1], select: ["lastname", "_parentcustomerid_value"] });
  assert.deepEqual([read.lastname, read._parentcustomerid_value], ["Atomic 2", account]);

  const codes = (parts) => parts.map((part) => (part instanceof Error ? part.error.code : "ok"));
  assert.deepEqual(codes(await send(false, "Before", "x".repeat(51), "After")), ["ok", "0x80044331", "ok"]);
  assert.deepEqual(codes(await send(true, "Undone", "x".repeat(51)).catch((parts) => parts)), ["0x80044331"]);
}

async function multiple(api) {
  const call = (actionName, ...rows) =>
    api.callAction({
      collection: "contacts",
      actionName: `Microsoft.Dynamics.CRM.${actionName}`,
      action: { Targets: rows.map((row) => ({ "@odata.type": "Microsoft.Dynamics.CRM.contact", ...row })) },
    });
  const { Ids } = await call("CreateMultiple", { lastname: "Many 1" }, { lastname: "Many 2" });
  await call("UpdateMultiple", { contactid: Ids[1], lastname: "Many 3" });
  await assert.rejects(call("CreateMultiple", { lastname: "Undone" }, { lastname: "x".repeat(51) }), { code: "0x80044331" });
}

async function main() {
  const token = await logIn();
  const api = new DynamicsWebApi({ serverUrl: url, dataApi: { version: "9.2" }, onTokenRefresh: async () => token });
  await batch(api, await single(api));
  await multiple(api);

  const { value } = await api.retrieveAll({ collection: "contacts", select: ["lastname"], filter: "lastname ne null", orderBy: ["lastname"], maxPageSize: 4 });
  assert.deepEqual(value.map((c) => c.lastname), ["After", "Atomic 1", "Atomic 2", "Before", "Many 1", "Many 3"]);
  console.log("done");
}

main();
