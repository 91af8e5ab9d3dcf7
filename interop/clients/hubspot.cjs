// Drives the HubSpot emulator with HubSpot's own client, which uses the v3 and v4 paths.
const assert = require("node:assert/strict");
const { Client } = require("@hubspot/api-client");

const { URL: basePath, CLIENT_ID, CLIENT_SECRET, REFRESH_TOKEN } = process.env;

async function login() {
  const { tokensApi } = new Client({ basePath }).oauth;
  const refresh = (token) => tokensApi.create("refresh_token", undefined, undefined, CLIENT_ID, CLIENT_SECRET, token);
  await assert.rejects(refresh("dead"), (error) => error.code === 400 && error.body.status === "BAD_REFRESH_TOKEN");
  return new Client({ basePath, accessToken: (await refresh(REFRESH_TOKEN)).accessToken }).crm;
}

async function describe(crm) {
  const properties = await crm.properties.coreApi.getAll("contacts");
  assert.equal(properties.results.find((p) => p.name === "external_id").hasUniqueValue, true);
  const pipelines = await crm.pipelines.pipelinesApi.getAll("deals");
  assert.deepEqual(pipelines.results.map((p) => p.label), ["Sales Pipeline", "Renewals"]);
  const [schema] = (await crm.schemas.coreApi.getAll()).results;
  assert.deepEqual(schema.requiredProperties, ["name"]);
  await crm.objects.basicApi.create(schema.fullyQualifiedName, { properties: { name: "Sprocket", regions: "north;west" } });
}

async function write(crm) {
  const company = await crm.companies.basicApi.create({ properties: { name: "Acme" } });
  const [owner] = (await crm.owners.ownersApi.getPage("sales@example.com")).results;
  const primary = [{ to: { id: company.id }, types: [{ associationCategory: "HUBSPOT_DEFINED", associationTypeId: 1 }] }];
  const created = await crm.contacts.batchApi.create({
    inputs: [
      { objectWriteTraceId: "good", associations: primary, properties: { email: "Zoe@Example.com", lastname: "O'Neil-Å", hubspot_owner_id: owner.id } },
      { objectWriteTraceId: "bad", properties: { email: "bo@" } },
    ],
  });
  assert.deepEqual(created.results.map((r) => r.objectWriteTraceId), ["good"]);
  assert.deepEqual(created.errors.map((e) => e.context.objectWriteTraceId), [["bad"]]);

  const upserted = await crm.contacts.batchApi.upsert({
    inputs: ["zoe@example.com", "new@example.com"].map((id) => ({ id, idProperty: "email", properties: { city: "Oslo" } })),
  });
  assert.deepEqual(Object.fromEntries(upserted.results.map((r) => [r.properties.email, r._new])), { "zoe@example.com": false, "new@example.com": true });

  const [zoe, other] = [created.results[0].id, upserted.results.find((r) => r._new).id];
  const inputs = [{ id: zoe, properties: { city: "Lost" } }, { id: other, properties: { shoe: "9" } }];
  await assert.rejects(crm.contacts.batchApi.update({ inputs }), (error) => error.body.errors[0].code === "PROPERTY_DOESNT_EXIST");
  await crm.associations.v4.batchApi.createDefault("contacts", "companies", { inputs: [{ _from: { id: other }, to: { id: company.id } }] });
  return { company: company.id, zoe, other };
}

async function readBack(crm, { company, zoe, other }) {
  const read = await crm.contacts.batchApi.read({ idProperty: "email", properties: ["lastname"], inputs: [{ id: "ZOE@example.com" }, { id: "no@example.com" }] });
  assert.equal(read.results[0].properties.lastname, "O'Neil-Å");
  assert.deepEqual(read.errors[0].context.ids, ["no@example.com"]);

  const found = await crm.contacts.searchApi.doSearch({ filterGroups: [{ filters: [{ propertyName: "city", operator: "EQ", value: "OSLO" }] }] });
  assert.equal(found.total, 2);
  const page = await crm.contacts.basicApi.getPage(1);
  assert.equal((await crm.contacts.basicApi.getPage(1, page.paging.next.after)).results[0].id, other);

  await crm.contacts.batchApi.archive({ inputs: [{ id: other }] });
  await assert.rejects(crm.contacts.basicApi.getById(other), (error) => error.code === 404);
  const links = await crm.associations.v4.batchApi.getPage("companies", "contacts", { inputs: [{ id: company }] });
  assert.deepEqual(links.results[0].to.map((link) => String(link.toObjectId)), [zoe]);
}

async function main() {
  const crm = await login();
  await describe(crm);
  await readBack(crm, await write(crm));
}

main();
